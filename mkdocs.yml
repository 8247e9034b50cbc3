# Zensical builds the manual from this file.
site_name: sparknotes-qa
site_description: A benchmark of quiz questions about whole novels, and a harness that scores any model on it
site_dir: build/site
theme:
  # The reader's own fonts, so that the site fetches nothing from another host.
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - toc.integrate
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css:
  - site.css
exclude_docs: |
  *.py
  *.pyc
markdown_extensions:
  - toc:
      permalink: true
  - pymdownx.highlight
  - pymdownx.superfences
validation:
  not_found: warn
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
