"""Maps structs of named features onto the packed rows of `ObservationSpec`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import warp as wp

from hideseek.core.specs import EntitySetSpec, ObservationSpec
from hideseek.sim.runtime import create_view, get_dtype

# An entity set's name -> the struct of one entity, whose last field is its mask, and the number of slots.
EntitySets = dict[str, tuple[Any, int]]
FLOAT_BYTES = 4


class ObservationLayout:
    """The structs of one observation group. Nested structs are flattened, and a vector field `a` gives a_0, a_1, ..."""

    def __init__(self, vector_struct: Any, entity_sets: EntitySets, **spec_fields: Any) -> None:
        self._vector_struct, self._entity_sets = vector_struct, entity_sets
        entities = {
            name: EntitySetSpec(slots, tuple(_list_features(get_dtype(struct)))[:-1])
            for name, (struct, slots) in entity_sets.items()
        }
        self.spec = ObservationSpec(tuple(_list_features(get_dtype(vector_struct))), entities, **spec_fields)

    def view_vector(self, rows: wp.array) -> wp.array:
        """Return the vectors of `rows` (..., packed_size) as structs (...)."""
        return create_view(rows, 0, self._vector_struct, rows.shape[:-1], rows.strides[:-1])

    def view_set(self, rows: wp.array, name: str) -> wp.array:
        """Return an entity set of `rows` (..., packed_size) as structs (..., slots)."""
        struct, slots = self._entity_sets[name]
        offset, strides = self.spec.set_columns[name].start * FLOAT_BYTES, rows.strides[:-1]
        return create_view(rows, offset, struct, (*rows.shape[:-1], slots), (*strides, get_dtype(struct).itemsize))


def _list_features(dtype: np.dtype[Any]) -> Iterator[str]:
    for name in dtype.names or ():
        field = dtype[name]
        if field.names:
            yield from _list_features(field)
        elif field.shape:
            yield from (f"{name}_{index}" for index in range(field.shape[0]))
        else:
            yield name
