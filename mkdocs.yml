site_name: mmvi2clr
theme: {name: readthedocs, highlightjs: false}
use_directory_urls: false  # so that the site opens from the disk
hooks: [tools/mkdocs_hooks.py]
markdown_extensions: [tables, fenced_code]
validation: {anchors: warn, omitted_files: warn}
nav:
  - index.md
  - Tutorials: [tutorial.md, pretraining.md, recordings.md]
  - Your videos and labels: [data.md, frames.md, files.md, sorting.md, labelling.md, classifier.md,
                             onnx.md, encoders.md]
  - Training: [runs.md, settings.md, report.md, scores.md, finetuning.md, backbones.md, scaling.md,
               loading.md, extending.md, benchmark.md, troubleshooting.md]
  - Reference: [commands.md, configs.md, api.md, formats.md, hooks.md, architecture.md, changelog.md]
  - Method: [method.md, results.md, speed.md, clustering.md]
