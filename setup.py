"""Packaging, for both pip and colcon."""

import sys
from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "robot_contact_control"
LEAST_PYTHON = (3, 11)

if sys.version_info < LEAST_PYTHON:  # colcon ignores python_requires
    sys.exit(f"{PACKAGE} needs Python 3.11 and ROS 2 Jazzy, or later. Humble is not supported.")


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    """List every file below `folders`, to be installed in the package's share directory."""
    files = (path for folder in folders for path in sorted(Path(folder).rglob("*.*")))
    return [
        (f"share/{PACKAGE}/{path.parent}", [str(path)])
        for path in files
        if "__pycache__" not in path.parts
    ]


setup(
    name=PACKAGE,
    version="0.1.0",
    description="Impedance, admittance and hybrid force control for robot arms, on ROS 2",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        (f"lib/{PACKAGE}", sorted(map(str, Path("executables").iterdir()))),
        *shared("config", "launch", "urdf"),
    ],
    install_requires=[
        "coal>=3.0",
        "greenlet>=3.0",
        "joblib>=1.5",
        "lz4>=4",
        "matplotlib>=3.6",
        "mcap>=1.1",
        "mujoco>=4.2",
        "numba>=0.61",
        "numpy>=1.26",
        "ompl>=2.0",
        "pin>=3.0",
        "pyyaml>=6",
        "rich>=13",
        "rosbags>=0.10",
        "ruckig>=0.12",
        "scipy>=1.11",
        "xacro>=2.0",
        "zstandard>=0.20",
    ],
    extras_require={
        "ros": ["ros-jazzy-rclpy[fastrtps]==7.1.6", "ros-jazzy-common-interfaces==5.3.6"],
        "franka": ["pylibfranka>=0.21"],
        "learn": ["gymnasium>=1.0", "stable-baselines3>=2.4", "torch>=2.3"],
        "lerobot": [  # to be installed together with ./lerobot_plugin
            "lerobot==0.4.4; python_version < '3.12'",
            "lerobot[core_scripts,training]>=0.5; python_version >= '3.12'",
        ],
        "collocate": ["casadi>=3.6"],
        "identify": ["scikit-learn>=1.4"],
        "rerun": ["rerun-sdk>=0.26"],
        "cluster": ["ray>=2.30"],
        "dev": [
            "cmeel-eigen",
            "coverage>=7.6.1",  # see requirements-jazzy.txt
            "daqp",
            "hypothesis",
            "import-linter",
            "mypy",
            "pytest",
            "pytest-xdist>=3.8",
            "ruff",
            "types-PyYAML",
        ],
    },
    entry_points={
        "console_scripts": [
            f"contact-control = {PACKAGE}.cli.main:main",
            f"contact-control-ros = {PACKAGE}.executables:main",
        ]
    },
)
