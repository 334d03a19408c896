# `make demo` and `make test` need only Python 3.10 or later, make and a C compiler.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The rclpy wheels must never be installed over a sourced ROS, so then the system's packages serve.
EXTRAS := $(if $(ROS_DISTRO),dev,dev,ros)
# One worker more than there are cores, since the live tests mostly wait. See test/conftest.py.
WORKERS ?= $(shell expr $$(nproc) + 1)
PARALLEL := --numprocesses $(WORKERS) --maxprocesses 8 --dist loadgroup --no-loadscope-reorder

.PHONY: demo install kernels test lint test-viewer test-plugin test-franka test-recordings \
	test-learning test-cluster clean

demo: install
	$(BIN)/contact-control demo $(ARGS)

install: $(VENV)/.installed

$(VENV)/.installed: setup.py
	$(PYTHON) -m venv $(if $(ROS_DISTRO),--system-site-packages) $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[$(EXTRAS)]'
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

# Needs Xvfb and Mesa.
test-viewer: install
	$(BIN)/python -m pytest test/viewer

# Needs a C++ compiler and Eigen.
test-plugin: install
	$(BIN)/python -m pytest test/plugin

test-franka: install
	$(BIN)/python -m pip install --quiet --editable '.[franka]' franky-sim==1.0.4
	$(BIN)/python -m pytest test/franka

# Needs CONTACT_CONTROL_RECORDINGS: see docs/contributing.md.
test-recordings: install
	$(BIN)/python -m pip install --quiet --no-deps example-robot-data
	$(BIN)/python -m pytest test/recordings

test-learning: install
	$(BIN)/python -m pip install --quiet --editable '.[learn]' torch==2.13.0
	test/isolated $(BIN)/python -m pytest test/learning

test-cluster: install
	$(BIN)/python -m pip install --quiet --editable '.[cluster]'
	test/isolated $(BIN)/python -m pytest test/cluster

clean:
	rm -rf $(VENV) .venv-gazebo build *.egg-info

include gazebo.mk
