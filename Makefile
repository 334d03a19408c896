# `make demo` and `make test` need only Python 3.11 or later, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The rclpy wheels must never be installed over a sourced ROS, so then the system's packages serve.
EXTRAS := $(if $(ROS_DISTRO),dev,dev,ros)
# Nor must the pin wheel, which brings NumPy 2, meet a Pinocchio that ROS has.
ROS_PINOCCHIO := $(if $(ROS_DISTRO),$(shell $(PYTHON) -c 'import pinocchio; print(1)' 2>/dev/null))
# One worker more than there are cores, since the live tests mostly wait. See test/conftest.py.
WORKERS ?= $(shell expr $$(nproc) + 1)
PARALLEL := --numprocesses $(WORKERS) --maxprocesses 8 --dist loadgroup --no-loadscope-reorder

.PHONY: demo install kernels test lint docs test-install test-viewer test-rerun test-plugin test-franka test-recordings \
	test-learning test-cluster test-hybrid clean

demo: install
	$(BIN)/contact-control demo $(ARGS)

install: $(VENV)/.installed

$(VENV)/.installed: setup.py
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
ifeq ($(ROS_PINOCCHIO),)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
else
	$(BIN)/python -m pip install --quiet -r requirements-jazzy.txt 'pytest-xdist>=3.8' hypothesis \
		ruff mypy types-PyYAML import-linter
	$(BIN)/python -m pip install --quiet --no-deps --editable .
endif
	touch $@

kernels: install
	$(BIN)/python -c 'from robot_contact_control.realtime.library import library; library()'

test: kernels
	test/isolated $(BIN)/python -m pytest $(or $(ARGS),$(PARALLEL))

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: install
	$(BIN)/python -m pip install --quiet -r docs/requirements.txt
	$(BIN)/python -m mkdocs build

# Installs the last commit twice, from a wheel and from git, and follows the tutorial in each.
test-install: kernels
	$(BIN)/python -m pytest test/install

# Needs Xvfb and Mesa.
test-viewer: install
	$(BIN)/python -m pytest test/plants/viewer

# Needs Xvfb and Mesa's Vulkan driver.
test-rerun: install
	$(BIN)/python -m pip install --quiet --editable '.[rerun]'
	test/isolated $(BIN)/python -m pytest test/watching/extras

# Needs a C++ compiler and Eigen.
test-plugin: install
	$(BIN)/python -m pytest test/plugin

test-franka: install
	$(BIN)/python -m pip install --quiet --editable '.[franka]' franky-sim==1.0.4
	$(BIN)/python -m pytest test/plants/franka

# Needs CONTACT_CONTROL_RECORDINGS: see docs/contributing.md.
test-recordings: install
	$(BIN)/python -m pip install --quiet --no-deps example-robot-data
	$(BIN)/python -m pytest test/recording/physical

test-learning: install
	$(BIN)/python -m pip install --quiet --editable '.[learn]' torch==2.13.0
	test/isolated $(BIN)/python -m pytest test/learning/training

test-cluster: install
	$(BIN)/python -m pip install --quiet --editable '.[cluster]'
	test/isolated $(BIN)/python -m pytest test/lab/cluster

# hybrid-tools is an independent check of the saltation matrix.
test-hybrid: install
	$(BIN)/python -m pip install --quiet --editable '.[collocate,identify]' hybrid-tools==0.1.0
	$(BIN)/python -m pytest test/hybrid/extras

clean:
	rm -rf $(VENV) .venv-gazebo .venv-lerobot .venv-oldest build site *.egg-info \
		lerobot_plugin/build lerobot_plugin/*.egg-info

include conda.mk
