"""What a researcher does with ratings and scores."""
