#!/bin/sh
# The campaign behind docs/lab.md. Arguments go to every command, as in: --workers 1 --out DIR
set -e
lab() { python -m robot_contact_control.cli lab --first-seed 1000 "$@" >/dev/null; }
lab "$@" --trials 100 --conditions nominal --controllers iii
lab "$@" --trials 10 --conditions friction-lost bias camera-gap
lab "$@" --trials 10 --conditions heavy --controllers iii
lab "$@" --trials 20 --conditions edges
lab "$@" --trials 20 --conditions nominal divider --controllers ii
lab "$@" --trials 10 --conditions nominal divider --controllers i i-soft
lab "$@" --trials 5 --conditions all
