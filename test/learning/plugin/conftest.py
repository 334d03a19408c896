import os
import tempfile

# LeRobot reads these when it is imported. Nothing here may ask the hub, or use the user's folders.
_HOME = tempfile.TemporaryDirectory()
os.environ |= {"HF_HOME": _HOME.name, "HF_LEROBOT_HOME": _HOME.name, "HF_HUB_OFFLINE": "1"}
