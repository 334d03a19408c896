# `make docs` builds the manual into site/. The pages load nothing from other hosts.
site_name: robot_contact_control
strict: true
use_directory_urls: false
exclude_docs: |
  *.py
  requirements.txt
  __pycache__/
hooks: [docs/site_hooks.py]
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start:
      - install.md
      - tutorial.md
      - concepts.md
      - safety.md
  - Use a real arm:
      - first_run.md
      - commission.md
      - arms.md
      - launch.md
      - constraints.md
      - calibration.md
      - tuning.md
      - watch.md
  - Program it:
      - robot.md
      - skills.md
      - strike.md
      - pick_and_place.md
      - streams.md
      - planning.md
      - recovery.md
      - own_laws.md
  - Teleoperate and learn:
      - teleoperation.md
      - lerobot.md
      - learning.md
  - Test and inspect:
      - scenarios.md
      - lab.md
      - recording.md
      - replay.md
  - Reference:
      - commands.md
      - python.md
      - ros.md
      - parameters.md
      - faults.md
      - contact_events.md
      - files.md
      - simulation.md
  - Explanation:
      - laws.md
      - detection.md
      - estimators.md
      - impacts.md
      - hybrid.md
      - architecture.md
      - results.md
      - campaign.md
  - Project:
      - contributing.md
      - changelog.md
