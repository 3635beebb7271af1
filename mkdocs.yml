site_name: mmvi2clr
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false  # so that the site opens from the disk
hooks: [tools/mkdocs_hooks.py]
markdown_extensions: [tables, fenced_code]
validation: {anchors: warn, omitted_files: warn}
nav:
  - index.md
  - Tutorials: [tutorial.md, pretraining.md, recordings.md]
  - How-to: [data.md, runs.md, scaling.md, report.md, sorting.md, encoders.md, finetuning.md,
             backbones.md, extending.md, troubleshooting.md]
  - Reference: [commands.md, configs.md, api.md, formats.md, architecture.md]
  - Method: [method.md, results.md, clustering.md]
