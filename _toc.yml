format: jb-book
root: book/welcome
parts:
  - caption: Start
    chapters:
      - file: book/setup
  - caption: First steps
    numbered: 1
    chapters:
      - file: notebooks/01_score_a_photograph.ipynb
      - file: notebooks/02_what_viewers_feel.ipynb
  - caption: Features
    numbered: 1
    chapters:
      - file: notebooks/03_low_level_features.ipynb
      - file: notebooks/04_high_level_concepts.ipynb
  - caption: The concept paper
    numbered: 1
    chapters:
      - file: notebooks/05_admixture.ipynb
      - file: notebooks/06_hybrid_svr.ipynb
      - file: notebooks/07_valence_and_arousal.ipynb
  - caption: The evidence paper
    numbered: 1
    chapters:
      - file: notebooks/08_evidence_by_hand.ipynb
      - file: notebooks/09_fusing_classifiers.ipynb
  - caption: Past the papers
    numbered: 1
    chapters:
      - file: notebooks/10_better_learners.ipynb
      - file: notebooks/11_explanations.ipynb
  - caption: Your own study
    numbered: 1
    chapters:
      - file: notebooks/12_reliability.ipynb
      - file: notebooks/13_adapting.ipynb
      - file: notebooks/14_comparing_groups.ipynb
      - file: notebooks/15_matching.ipynb
      - file: notebooks/16_a_million_pictures.ipynb
  - caption: Which claims hold?
    chapters:
      - file: book/results
      - file: notebooks/research/associations.ipynb
      - file: notebooks/research/hybrid.ipynb
      - file: notebooks/research/evidence.ipynb
      - file: notebooks/research/benchmarks.ipynb
  - caption: Reference
    chapters:
      - file: book/data
      - file: book/files
      - file: book/studies
      - file: book/stimuli
      - file: book/checks
      - file: book/model_card
      - file: book/speed
      - file: book/api/index
        sections:
          - file: book/api/scoring
          - file: book/api/data
          - file: book/api/features
          - file: book/api/models
          - file: book/api/evaluation
          - file: book/api/studies
          - file: book/api/evidence
          - file: book/api/plots
          - file: book/api/chapters
      - file: book/glossary
      - file: book/references
      - file: book/contributing
