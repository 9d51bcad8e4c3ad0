"""Prints, as JSON, what astropy or pyarrow finds in each file. Any warning is an error."""
import json
import sys
import warnings
from decimal import Decimal

import numpy as np
import pyarrow
from astropy.io import fits, votable
from astropy.table import Table


def plain(value):
    """Numbers that JSON would change are strings."""
    if value is None or value is np.ma.masked:
        return None
    if isinstance(value, (list, bytes, np.ndarray)):
        return [plain(member) for member in value]
    if isinstance(value, Decimal):
        return f'{value:f}'
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not np.isfinite(value):
        return None if np.isnan(value) else str(value)
    return str(value) if isinstance(value, int) and abs(value) >= 2**53 else value


def described(column, ucd):
    members = [value for value in column if column.dtype == object and isinstance(value, np.ndarray) and len(value)]
    dtype = members[0].dtype if members else column.dtype
    return {
        'type': 'string' if dtype.kind in 'OSU' else dtype.name,
        'unit': column.unit and str(column.unit),
        'ucd': ucd,
        'values': [plain(value) for value in column],
    }


def open_votable(path):
    table = votable.parse_single_table(path, verify='warn').to_table(use_names_over_ids=True)
    return {column.name: described(column, column.meta.get('ucd')) for column in table.itercols()}


def open_fits(path):
    with fits.open(path) as units:
        units.verify('exception')
    table = Table.read(path, format='fits')
    return {column.name: described(column, table.meta.get(f'TUCD{number}')) for number, column in enumerate(table.itercols(), 1)}


def open_arrow(path):
    table = pyarrow.ipc.open_stream(path).read_all()
    table.validate(full=True)
    return {
        field.name: {
            'type': str(getattr(field.type, 'value_type', field.type)),
            **{key.decode(): value.decode() for key, value in (field.metadata or {}).items()},
            'values': plain(column.to_pylist()),
        }
        for field, column in zip(table.schema, table.columns)
    }


def found_in(path):
    try:
        return {'votable': open_votable, 'fits': open_fits, 'arrow': open_arrow}[path.rsplit('.', 1)[1]](path)
    except Exception as error:
        return {'error': repr(error)}


warnings.simplefilter('error')
json.dump([found_in(path) for path in sys.argv[1:]], sys.stdout)
