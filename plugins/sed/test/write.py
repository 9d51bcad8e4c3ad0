"""Writes the cases beside this file whose results come from astropy and scipy. The tests need neither."""
import json
from pathlib import Path

import numpy as np
from astropy import units as u
from astropy.modeling.models import BlackBody
from scipy import optimize, stats

KELVIN = {"O": (30000, 60000), "B": (10000, 30000), "A": (7500, 10000), "F": (6000, 7500), "G": (5000, 6000),
          "K": (3500, 5000), "M": (2000, 3500)}
BANDS = np.array([0.231, 0.355, 0.469, 0.617, 0.893, 1.235, 2.159])
random = np.random.default_rng(1)


def write(stem, name, query, items, results, tolerance):
    # One item holds them all, since `plugin test` takes a new worker between items.
    case = {"name": name, "query": query, "streams": {"s": [{"object": items}]}, "results": results, "tolerance": tolerance}
    Path(__file__).with_name(f"{stem}.json").write_text(json.dumps(case) + "\n")


def digits(values, count=6):
    return [float(f"{value:.{count}g}") for value in values]


def black_body(kelvin, microns):
    return BlackBody(kelvin * u.K)(microns * u.um).to_value(u.Jy / u.sr)


def power_law(index, microns):
    hertz = lambda own: (own * u.um).to_value(u.Hz, u.spectral())
    return (hertz(microns) / hertz(1)) ** index


def observe(microns, spectrum, share):
    flux = spectrum / spectrum.max()
    return {"w": digits(microns), "f": digits(random.normal(flux, share * flux)), "e": digits(share * flux, 3)}


def fit_scale(model, flux, error):
    (scale,), residual = optimize.nnls((model / model.max() / error)[:, None], flux / error)
    return scale / model.max(), residual**2


def fit_family(family, bounds, microns, flux, error):
    cost = lambda value: fit_scale(family(value, microns), flux, error)[1]
    grid = np.linspace(*bounds, 101)
    best = np.argmin([cost(value) for value in grid])
    near = grid[max(best - 1, 0)], grid[min(best + 1, 100)]
    value = min(*near, optimize.minimize_scalar(cost, bounds=near, options={"xatol": 1e-9}).x, key=cost)
    return value, *fit_scale(family(value, microns), flux, error)


def ranking(item, floor=0):
    microns, flux = np.array(item["w"]), np.array(item["f"])
    error = np.hypot(item["e"], floor * flux)
    families = {name: (black_body, bounds) for name, bounds in KELVIN.items()} | {"power law": (power_law, (-3, 3))}
    fits = [(name, *fit_family(*own, microns, flux, error)) for name, own in families.items()]
    names, values, scales, chi_squares = zip(*sorted(fits, key=lambda fit: fit[3])[:3])
    dof = len(flux) - 2
    lead = min(chi_squares[1], np.sum((flux / error) ** 2)) - chi_squares[0]
    status = "poor fit" if stats.chi2.sf(chi_squares[0], dof) < 0.001 else "clear" if lead >= 4 else "ambiguous"
    return {"status": status, "class": names, "dof": [dof] * 3, "logParameter": digits(np.log(np.abs(values))),
            "logScale": digits(np.log(scales), 8), "chiSquare": digits(chi_squares, 10)}


def classifying(more=""):
    return (f"for $s in stream('s')/object let $r := ext:classifySed($s/w, $s/f, $s/e{more}) return <r>{{$r/status, $r/class, $r/dof, "
            "for $p in $r/parameter return <logParameter>{math:log(abs($p))}</logParameter>, "
            "for $p in $r/scale return <logScale>{math:log($p)}</logScale>, $r/chiSquare}</r>")


spectra = [black_body(kelvin, BANDS) for kelvin in (45000, 18000, 8600, 6700, 5500, 4200, 2700, 5990, 1500)]
items = [observe(BANDS, spectrum, 0.04) for spectrum in (*spectra, power_law(-1.3, BANDS), power_law(0.4, BANDS))]
items.append(observe(BANDS[4:], black_body(20000, BANDS[4:]), 0.1))
write("scipy-fits", "each class, a boundary, a spectrum out of range and three points are fitted as by scipy",
      classifying(), items, [ranking(item) for item in items], 1e-4)

items = [observe(BANDS, black_body(5500, BANDS) * [0.7, 0.8, 1, 1, 1, 1.1, 1], 0.01)]
write("scipy-error-floor", "an error floor lets a spectrum fit that is not quite a black body",
      classifying(", errorFloor := 0.1"), items, [ranking(items[0], 0.1)], 1e-4)

# A flat template against points whose mean is 1, with errors that put chi-square just below and above the limit.
items = []
for count in (3, 4, 5, 12):
    offsets = np.arange(count) - (count - 1) / 2
    for factor in (0.9999, 1.0001):
        error = np.sqrt(np.sum((offsets / 100) ** 2) / (factor * stats.chi2.isf(0.001, count - 1)))
        items.append({"w": list(range(1, count + 1)), "f": digits(1 + offsets / 100), "e": digits([error] * count, 7)})
write("scipy-poor-fit", "a fit is poor from the chi-square on that has a chance of 0.001",
      "for $s in stream('s')/object return ext:classifySed($s/w, $s/f, $s/e, ('flat', 'flat'), (1, 12), (1, 1), "
      "blackBodies := false(), powerLaws := false())/status",
      items, [{"status": status} for status in ("clear", "poor fit") * 4], 0)

samples = [("dusty", 1, 0.2, 1), ("dusty", 1, 3, 9), ("dusty", 1, 0.7, 2), ("dusty", 2, 0.2, 1), ("dusty", 2, 0.7, 6),
           ("dusty", 2, 3, 5), ("flat", 0, 0.1, 7), ("flat", 0, 10, 7)]
tabulated = lambda *key: np.interp(BANDS, *zip(*sorted(row[2:] for row in samples if row[:2] == key)))
items = [observe(BANDS, tabulated("dusty", 2), 0.05)]
scales, chi_squares = zip(*(fit_scale(tabulated(*key), np.array(items[0]["f"]), np.array(items[0]["e"]))
                            for key in (("dusty", 2), ("flat", 0))))
names, values, microns, fluxes = zip(*samples)
write("scipy-templates", "own templates are interpolated, and a class is its best template",
      f"for $s in stream('s')/object return ext:classifySed($s/w, $s/f, $s/e, {names}, {microns}, {fluxes}, {values}, "
      "blackBodies := false(), powerLaws := false())", items,
      [{"status": "clear", "points": 7, "ignored": 0, "class": ["dusty", "flat"], "parameter": [2, 0], "scale": scales,
        "chiSquare": chi_squares, "dof": [5, 6]}], 1e-9)

magnitudes, errors = np.array([0, 15.5, -1.25]), np.array([0.01, 0.2, 0.05])


def fluxes_of(janskys):
    slope = (janskys(magnitudes - 1e-5) - janskys(magnitudes + 1e-5)) / 2e-5
    return {"wavelength": [1, 2, 3], "flux": list(janskys(magnitudes)), "error": list(slope * errors)}


vega = lambda own: np.array([u.Magnitude(m).physical.value for m in own]) * [1594, 1024, 666.7]
write("astropy-magnitudes", "magnitudes are AB, or have zero points",
      "for $s in stream('s')/object return (ext:toFluxes($s/m, $s/e, (1, 2, 3)), "
      "ext:toFluxes($s/m, $s/e, (1, 2, 3), (1594, 1024, 666.7)))", [{"m": list(magnitudes), "e": list(errors)}],
      [fluxes_of(lambda own: (own * u.ABmag).to_value(u.Jy)), fluxes_of(vega)], 1e-7)
