"""Simulated files, drawn once for each size and seed."""

from functools import cache
from pathlib import Path

from echofuse.domain.views import View
from echofuse.simulate.cohort import simulate_cohort
from echofuse.simulate.phantom import simulate_phantom

_FRAMES_A_BEAT = 45


@cache
def draw_loop(frames: int, seed: int, folder: Path, view: View = "a4c") -> list[Path]:
    phantom = simulate_phantom(
        view, beats=frames / _FRAMES_A_BEAT, fps=_FRAMES_A_BEAT, heart_rate_bpm=60, random_state=seed
    )
    path = folder / f"{view}-{frames}-{seed}.dcm"
    path.write_bytes(phantom.to_dicom(patient_id=f"PHANTOM-{frames}-{seed}"))
    return [path]


def draw_loops(count: int, seed: int, folder: Path) -> list[Path]:
    """Of 30 frames and another patient each. No two counts share one."""
    return [path for index in range(count) for path in draw_loop(30, seed + 1000 * count + index, folder)]


@cache
def draw_table(rows: int, seed: int, folder: Path) -> list[Path]:
    path = folder / f"cohort-{rows}-{seed}.csv"
    simulate_cohort(rows, random_state=seed).to_csv(path, index=False)
    return [path]
