# Gazebo Harmonic, in a conda-forge environment of its own: about 4 GB. The Makefile includes this.

MICROMAMBA ?= micromamba
GAZEBO_ENV := $(CURDIR)/.venv-gazebo
# With an older sqlite, Gazebo's physics plugin does not load.
GAZEBO_PACKAGES := python=3.11 pip gz-sim8=8.10 gz-sim8-python=8.10 gz-math7-python \
	sdformat14-python "sqlite>=3.46"
# The libraries of a sourced ROS do not mix with the environment's own.
IN_GAZEBO_ENV := env -u PYTHONPATH -u LD_LIBRARY_PATH -u AMENT_PREFIX_PATH \
	-u _ROS_WHEELS_BOOTSTRAP_COMPLETE PYTHONNOUSERSITE=1 $(MICROMAMBA) run -p "$(GAZEBO_ENV)"

.PHONY: gazebo test-gazebo

gazebo: .venv-gazebo/.installed
	$(IN_GAZEBO_ENV) contact-control demo --simulator gazebo \
		$(if $(DISPLAY)$(WAYLAND_DISPLAY),--viewer)

test-gazebo: .venv-gazebo/.installed
	$(IN_GAZEBO_ENV) python -m pytest test/gazebo

.venv-gazebo/.created:
	@command -v $(MICROMAMBA) >/dev/null || { \
		echo "Gazebo is installed with micromamba, which is not on PATH." >&2; \
		echo "Install micromamba, or name it: make gazebo MICROMAMBA=/path/to/micromamba" >&2; \
		exit 1; }
	$(MICROMAMBA) create --yes --quiet -p "$(GAZEBO_ENV)" -c conda-forge --override-channels \
		$(GAZEBO_PACKAGES)
	touch $@

.venv-gazebo/.installed: .venv-gazebo/.created setup.py
	$(IN_GAZEBO_ENV) python -m pip install --quiet --editable ".[ros]" pytest hypothesis
	touch $@
