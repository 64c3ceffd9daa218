"""Taking electrical interference out of the tracker's pictures. Its rolling bands would pass for motion."""

import cv2
import numpy as np
from scipy import fft

from echofuse.base.arrays import Pixels

_TELLING = 25.0
"""Times the power of nearby frequencies. A few clean loops pass it too, and are hardly changed."""
_ALLOWED = 2.0
_LONGEST_PERIOD = 32
"""In pixels. Longer waves are the anatomy's."""
_SAMPLED = 6


def without_interference(pictures: Pixels) -> Pixels:
    """Bands are a spike in the spectrum of what changes, where speckle is broad."""
    still = pictures.mean(axis=0, dtype=np.float32)
    sample = pictures[:: -(-len(pictures) // _SAMPLED)]
    power = (np.abs(fft.fftshift(fft.fft2(sample - still), axes=(1, 2))) ** 2).mean(axis=0) + 1
    excess = fft.ifftshift(power / np.exp(cv2.blur(np.log(power), (15, 15))))
    down, across = (fft.fftfreq(size) for size in still.shape)
    frequency = np.hypot(down[:, None], across)
    excess[frequency < 1 / _LONGEST_PERIOD] = 1
    if excess.max() < _TELLING:
        return pictures
    calmed = fft.ifft2(fft.fft2(pictures - still) * np.minimum(_ALLOWED / excess, 1)).real
    return (still + calmed).round().clip(0, 255).astype(np.uint8)
