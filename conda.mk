# Targets that run in conda-forge environments of their own. The Makefile includes this.

MICROMAMBA ?= micromamba
# Gazebo Harmonic: about 4 GB. With an older sqlite, its physics plugin does not load.
PACKAGES_gazebo := python=3.11 gz-sim8=8.10 gz-sim8-python=8.10 gz-math7-python \
	sdformat14-python "sqlite>=3.46"
# Python, NumPy and SciPy as on Ubuntu 24.04, and the oldest Pinocchio and numba that we support.
PACKAGES_oldest := python=3.12 numpy=1.26 scipy=1.11 matplotlib-base=3.8 pinocchio-python=3
# PyPI's PyTorch would bring 3 GB of CUDA.
PACKAGES_lerobot := python=3.11 uv "pytorch=2.10.*=cpu_generic*" "torchvision=0.25.*=cpu*"
# LeRobot lists these, but none of the tested commands imports them.
UNUSED_BY_LEROBOT := cmake hf-transfer hf-xet imageio-ffmpeg pynput torchcodec wandb

# The libraries of a sourced ROS do not mix with an environment's own.
inside = env -u PYTHONPATH -u LD_LIBRARY_PATH -u AMENT_PREFIX_PATH \
	-u _ROS_WHEELS_BOOTSTRAP_COMPLETE PYTHONNOUSERSITE=1 $(MICROMAMBA) run -p "$(CURDIR)/.venv-$(1)"

.PHONY: gazebo test-gazebo test-lerobot test-oldest

gazebo: .venv-gazebo/.installed
	$(call inside,gazebo) contact-control demo --simulator gazebo \
		$(if $(DISPLAY)$(WAYLAND_DISPLAY),--viewer)

test-gazebo: .venv-gazebo/.installed
	$(call inside,gazebo) python -m pytest test/plants/gazebo

test-lerobot: .venv-lerobot/.installed
	$(call inside,lerobot) test/isolated python -m pytest test/learning/plugin

test-oldest: .venv-oldest/.installed
	$(call inside,oldest) test/isolated python -m pytest $(or $(ARGS),$(PARALLEL))

.venv-%/.created:
	@command -v $(MICROMAMBA) >/dev/null || { \
		echo "This target installs with micromamba, which is not on PATH." >&2; \
		echo "Install micromamba, or name it: make ... MICROMAMBA=/path/to/micromamba" >&2; \
		exit 1; }
	$(MICROMAMBA) create --yes --quiet -p "$(CURDIR)/.venv-$*" -c conda-forge --override-channels \
		pip $(PACKAGES_$*)
	touch $@

.venv-gazebo/.installed: .venv-gazebo/.created setup.py
	$(call inside,gazebo) python -m pip install --quiet --editable ".[ros]" pytest hypothesis
	touch $@

.venv-lerobot/.installed: .venv-lerobot/.created setup.py lerobot_plugin/pyproject.toml
	printf '%s\n' $(UNUSED_BY_LEROBOT) > .venv-lerobot/unused.txt
	$(call inside,lerobot) uv pip install --quiet --python .venv-lerobot/bin/python \
		--excludes .venv-lerobot/unused.txt --editable ".[lerobot,ros]" --editable lerobot_plugin \
		pytest hypothesis
	touch $@

.venv-oldest/.installed: .venv-oldest/.created requirements-jazzy.txt
	$(call inside,oldest) python -m pip install --quiet -r requirements-jazzy.txt 'numba==0.61.*' \
		pyyaml rich xacro pytest pytest-xdist hypothesis \
		'ros-jazzy-rclpy[fastrtps]==7.1.6' ros-jazzy-common-interfaces==5.3.6
	$(call inside,oldest) python -m pip install --quiet --no-deps --editable .
	touch $@
