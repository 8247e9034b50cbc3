site_name: sparknotes-qa
site_description: A benchmark of quiz questions about whole novels, and a harness that scores any model on it
site_dir: build/site
strict: true
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  *.py
  *.pyc
markdown_extensions:
  - toc:
      permalink: true
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Tutorial: tutorial.md
  - Guides:
      - scoring.md
      - agents.md
      - comparing.md
      - training.md
      - own-books.md
  - Benchmarks:
      - novels.md
      - classics.md
      - other-benchmarks.md
      - results.md
  - Reference:
      - commands.md
      - python.md
      - code.md
