# loophook's probes. `module` is the globals of a probed file, and `folder` is where they record.
import os
import sys
from _io import FileIO  # Unlike `open`, this is not replaced by mocks.

folder: str = globals()["folder"]
module: "dict[str, object]" = globals()["module"]


class Probes(dict):  # type: ignore[type-arg]
    """Holds the probes that have fired in this test. To look one up is to fire it."""

    test = ""
    mutants: "set[int]" = set()

    def __missing__(self, probe: int) -> bool:
        self[probe] = False
        try:
            with FileIO(folder + "/hits", "a") as file:
                file.write(f"{probe}\t{self.test}\n".encode(errors="replace"))
        except Exception:
            self.pop(probe, None)
        return False


if not hasattr(sys, "_loophook"):
    probes = vars(sys)["_loophook"] = Probes()
    try:
        with FileIO(folder + "/mutants") as file:
            probes.mutants = set(map(int, file.read().split()))
        probes.test = "" + os.environ.get("LOOPHOOK_TEST", "")
    except Exception:
        pass
module["_loophook"] = vars(sys)["_loophook"]
