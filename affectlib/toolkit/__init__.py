"""What users do with their own pictures and ratings. It is built on the rest, which never imports it."""
