"""Defines `Walls`, and the meshes, planes and cylinders that it is made from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Unpack

from . import _native, _options
from ._arrays import check_length, integers, on_host, reals
from ._errors import argument_error
from ._frameworks import NUMPY, Array, Framework, framework_of
from ._grid import Grid, list_members, make_read_only
from ._options import Backend, check_keywords, enum_value
from ._particles import native_particles
from ._results import Ticket, WallContacts
from ._tracker import Update


def _vector(value: object, name: str) -> list[float]:
    vector: list[float] = check_length(reals(NUMPY, on_host(value), name), name, 3).tolist()
    return vector


def _rows_of_three(array: Array, name: str) -> Array:
    if array.size and (array.ndim != 2 or array.shape[1] != 3):
        raise argument_error(f"{name} must have shape (n, 3), not {array.shape}")
    return NUMPY.packed(array.reshape(-1, 3))


@dataclass(frozen=True, eq=False)
class Mesh:
    """Describes a surface of triangles, which need not be closed, welded or consistently wound.

    `vertices` is (n, 3), and `triangles` has a row of three of their indices for each triangle.
    With no `triangles`, `vertices` may be (t, 3, 3), and each three in turn are a triangle.
    """

    vertices: Array
    triangles: Array = None

    def _native(self) -> _native.Wall:
        vertices, triangles = reals(NUMPY, on_host(self.vertices), "vertices"), None
        if self.triangles is not None:
            triangles = integers(NUMPY, on_host(self.triangles), "triangles", "int32")
            triangles = _rows_of_three(triangles, "triangles")
        elif vertices.shape[1:] == (3, 3):
            vertices = vertices.reshape(-1, 3)
        return _native.Wall.mesh(_rows_of_three(vertices, "vertices"), triangles)


@dataclass(frozen=True, eq=False)
class Plane:
    """Describes an infinite plane through `point`. The normal may have any length but 0."""

    point: Array
    normal: Array

    def _native(self) -> _native.Wall:
        point, normal = _vector(self.point, "point"), _vector(self.normal, "normal")
        return _native.Wall.analytic(enum_value("wall", "plane"), point, normal, 0.0)


@dataclass(frozen=True, eq=False)
class Cylinder:
    """Describes an infinite cylinder, whose axis passes through `point`."""

    point: Array
    axis: Array
    radius: float

    def _native(self) -> _native.Wall:
        point, axis = _vector(self.point, "point"), _vector(self.axis, "axis")
        kind = enum_value("wall", "cylinder")
        return _native.Wall.analytic(kind, point, axis, float(self.radius))


class Walls:
    """Holds a set of two-sided walls, prepared once, and finds where spheres touch them.

    `categories` and `masks` have an entry for each wall. Surfaces whose normals differ by at most
    twice the `feature_angle`, in degrees, give one contact. docs/walls.md has the rule.
    """

    def __init__(
        self,
        walls: Iterable[Mesh | Plane | Cylinder],
        backend: Backend = "cpu",
        *,
        categories: Array = None,
        masks: Array = None,
        feature_angle: float = 14.0,
        device: int | None = None,
        threads: int | None = None,
    ) -> None:
        walls = list(walls)
        if not all(isinstance(wall, Mesh | Plane | Cylinder) for wall in walls):
            raise TypeError("each wall must be an abut.Mesh, an abut.Plane or an abut.Cylinder")
        if feature_angle == 0:  # The library would take 0 for its default.
            raise argument_error("the feature angle must be above 0")
        self._count = len(walls)
        self._grid = Grid(backend, device=device, threads=threads)
        self._native = _native.Walls(
            self._grid._native,
            [wall._native() for wall in walls],
            self._bits(categories, "categories"),
            self._bits(masks, "masks"),
            float(feature_angle),
        )

    def __len__(self) -> int:
        return self._count

    def contacts(
        self, positions: Array, radii: Array, **given: Unpack[_options.WallSearch]
    ) -> WallContacts:
        """Returns the spheres' contacts with the walls.

        `poses` is (walls, 3, 4): each wall's rotation, with its translation as a fourth column.
        `margin` is added to each radius.
        `shifts`, `touching`, `barycentric` and `local_points` add arrays.
        `sorted`, the box and the filters are as in `abut.pairs`.
        """
        return self._grid._run_locked(
            lambda framework: self._search(framework, "wall_contacts", positions, radii, given),
            framework_of(positions),
        )

    def near(
        self, positions: Array, radii: Array, **given: Unpack[_options.WallSearch]
    ) -> WallContacts:
        """Searches as `contacts` does, but lists every triangle, plane and cylinder in reach."""
        return self._grid._run_locked(
            lambda framework: self._search(framework, "near_walls", positions, radii, given),
            framework_of(positions),
        )

    def readback(self, found: WallContacts) -> Ticket[WallContacts]:
        """Starts to copy `found` to the host, while later steps run."""
        return self._grid.readback(found)

    def _bits(self, value: object, name: str) -> Array:
        if value is None:
            return None
        return check_length(integers(NUMPY, on_host(value), name, "uint32"), name, self._count)

    def _poses(self, framework: Framework, value: object) -> object:
        """Exports the poses, which may stay on the host when the particles are on a device."""
        if value is None:
            return None
        if framework_of(value).device is None:
            framework = NUMPY
        poses = framework.packed(framework.cast(reals(framework, value, "poses"), "float64"))
        if tuple(poses.shape) != (self._count, 3, 4):
            raise argument_error(
                f"poses must have shape ({self._count}, 3, 4), not {tuple(poses.shape)}"
            )
        return framework.export(poses, self._grid._native.stream)

    def _search(
        self,
        framework: Framework,
        layout: str,
        positions: Array,
        radii: Array,
        given: Mapping[str, Any],
        tracker: "_native.Tracker[Update] | None" = None,
        update: Update | None = None,
    ) -> WallContacts:
        check_keywords(given, _options.WallSearch)
        if radii is None:
            raise argument_error("walls need radii")
        grid = self._grid._native
        particles = native_particles(framework, positions, {**given, "radii": radii})
        poses, margin = self._poses(framework, given.get("poses")), float(given.get("margin", 0))
        result = _native.Result(grid, *_options.result_options(layout, given))
        self._native.search(grid, particles, poses, margin, result, tracker, update)
        return WallContacts(**make_read_only(list_members(result, framework)))
