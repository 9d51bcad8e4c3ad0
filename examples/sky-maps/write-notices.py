"""Writes notices.ndjson: made-up events, with the members of IGWN's alerts that the example reads. Needs astropy and healpy."""
import base64
import io
import json
from pathlib import Path

import healpy
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.table import Table


def sky_map(ra, dec, sigma):
    """A Gaussian, in multi-order FITS with finer pixels towards its peak."""
    peak, pixels, uniq, density, area = SkyCoord(ra, dec, unit="deg"), np.arange(12), [], [], []
    for order in range(5):
        away = peak.separation(SkyCoord(*healpy.pix2ang(2**order, pixels, nest=True, lonlat=True), unit="deg")).deg
        is_kept = (away > 2 * sigma + 60 / 2**order) | (order == 4)
        uniq += list(4 ** (order + 1) + pixels[is_kept])
        density += list(np.exp(-0.5 * (away[is_kept] / sigma) ** 2))
        area += [healpy.nside2pixarea(2**order)] * is_kept.sum()
        pixels = (4 * pixels[~is_kept, None] + np.arange(4)).ravel()
    file = io.BytesIO()
    columns = {"UNIQ": uniq, "PROBDENSITY": np.array(density) / np.dot(density, area)}
    Table(columns, meta={"PIXTYPE": "HEALPIX", "ORDERING": "NUNIQ", "COORDSYS": "C"}).write(file, format="fits")
    return {"skymap": base64.b64encode(file.getvalue()).decode()}


NOTICES = [
    ("S250301a", "PRELIMINARY", sky_map(358, 20, 8)),
    ("MS250301b", "PRELIMINARY", sky_map(200, -40, 4)),
    ("S250301a", "UPDATE", sky_map(5, 20, 3)),
    ("S250302c", "PRELIMINARY", sky_map(120, -60, 4)),
    ("S250228z", "RETRACTION", None),
    ("S250301a", "RETRACTION", None),
]
lines = [json.dumps({"superevent_id": name, "alert_type": kind, "event": event}) + "\n" for name, kind, event in NOTICES]
(Path(__file__).parent / "notices.ndjson").write_text("".join(lines))
