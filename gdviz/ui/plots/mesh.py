"""The 3D mesh of a loss slice, with projection and occlusion tests. It does not use Qt."""

import math
from functools import cached_property

import numpy as np

from gdviz.core.types import Array, Indices, Mask
from gdviz.viewmodel.loss_slice import LossSlice, SurfacePatch

MESH_HEIGHT = 0.78
_MIN_FLOOR_ASPECT = 0.4  # the floor's minimum ratio of width to length
_RAY_DISTANCES = np.geomspace(0.05, 3, 26)


class Camera:
    """An orthographic camera, with angles in radians. World x and y span the floor; z is up."""

    def __init__(self, azimuth: float, elevation: float) -> None:
        self.elevation = elevation
        forward = np.array([math.sin(azimuth), math.cos(azimuth), 0])
        self.right = np.array([math.cos(azimuth), -math.sin(azimuth), 0])
        self.up = forward * math.sin(elevation) + (0, 0, math.cos(elevation))
        self.to_viewer = -forward * math.cos(elevation) + (0, 0, math.sin(elevation))

    def project_points(self, positions: Array) -> Array:
        """Project world `positions` of shape (..., 3) to view coordinates of shape (..., 2)."""
        projected: Array = (positions - (0, 0, MESH_HEIGHT / 2)) @ np.column_stack(
            [self.right, self.up]
        )
        return projected


class Mesh:
    """A grid of `resolution`² cells over `patch`. The floor's longer side spans −1 to 1."""

    def __init__(self, loss_slice: LossSlice, patch: SurfacePatch, resolution: int) -> None:
        self.loss_slice, self.patch, self.resolution = loss_slice, patch, resolution
        grid_axis = np.linspace(-1, 1, resolution + 1)
        points = (
            patch.center
            + np.stack(np.meshgrid(grid_axis, grid_axis, indexing="ij"), -1) @ patch.half_axes
        )
        self.half_extent: Array = np.abs(patch.half_axes).sum(axis=0)  # in slice coordinates
        aspect = self.half_extent / self.half_extent.max()
        self.is_stretched = bool(aspect.min() < _MIN_FLOOR_ASPECT)
        self.floor_half_size: Array = np.maximum(aspect, _MIN_FLOOR_ASPECT)
        excess_losses = loss_slice.compute_excess_loss(points)
        self.min_excess_loss = float(
            excess_losses[np.isfinite(excess_losses)].min(initial=patch.max_excess_loss)
        )
        self._vertices = self.map_to_world(points, excess_losses)
        self._to_grid = np.linalg.pinv(patch.half_axes * self.floor_half_size / self.half_extent)

    def map_to_world(self, points: Array, excess_losses: Array | None = None) -> Array:
        """Map slice `points` of shape (..., 2) to world positions on the surface, (..., 3)."""
        with np.errstate(all="ignore"):
            excess_losses = (
                self.loss_slice.compute_excess_loss(points)
                if excess_losses is None
                else excess_losses
            )
            xy = (points - self.patch.center) * (self.floor_half_size / self.half_extent)
            z = (
                MESH_HEIGHT
                * (excess_losses - self.min_excess_loss)
                / ((self.patch.max_excess_loss - self.min_excess_loss) or 1)
            )
        return np.concatenate([xy, np.clip(z, -1e6, 1e6)[..., None]], axis=-1)

    @cached_property
    def facets(self) -> tuple[Array, Indices, Array, Array]:
        """The concatenated vertices, and each facet's vertex count, centroid and normal.

        Cells are clipped at `MESH_HEIGHT`, which gives the surface a level rim.
        """
        grid = self._vertices
        cells = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=2)
        cells = cells.reshape(-1, 4, 3)
        cells = cells[
            np.isfinite(cells).all(axis=(1, 2)) & (cells[..., 2] <= MESH_HEIGHT + 1e-9).any(axis=1)
        ]
        next_vertices = np.roll(cells, -1, axis=1)
        is_below = cells[..., 2] <= MESH_HEIGHT + 1e-9
        crosses_top = is_below != np.roll(is_below, -1, axis=1)
        z_differences = np.where(crosses_top, next_vertices[..., 2] - cells[..., 2], 1)
        intersections = cells + ((MESH_HEIGHT - cells[..., 2]) / z_differences)[..., None] * (
            next_vertices - cells
        )
        is_kept = np.stack([is_below, crosses_top], axis=2).reshape(-1, 8)
        vertices = np.stack([cells, intersections], axis=2).reshape(-1, 8, 3)
        counts = is_kept.sum(axis=1)
        centroids = (vertices * is_kept[..., None]).sum(axis=1) / counts[:, None]
        normals = np.cross(cells[:, 2] - cells[:, 0], cells[:, 3] - cells[:, 1])
        normals *= (np.sign(normals[:, 2]) / (np.linalg.norm(normals, axis=1) + 1e-300))[:, None]
        return vertices[is_kept], counts, centroids, normals

    def is_over_patch(self, positions: Array) -> Mask:
        """Return a mask of the world `positions` whose x and y lie within the patch."""
        return np.asarray((np.abs(positions[..., :2] @ self._to_grid) <= 1).all(axis=-1))

    def compute_visibility(self, positions: Array, camera: Camera) -> Mask:
        """Return a mask of the world `positions`, shape (n, 3), that are not occluded."""
        with np.errstate(all="ignore"):
            origins = positions[:, :2] @ self._to_grid
            direction = camera.to_viewer[:2] @ self._to_grid
            i, j = (origins[:, axis, None] + _RAY_DISTANCES * direction[axis] for axis in (0, 1))
            heights = positions[:, 2, None] + _RAY_DISTANCES * camera.to_viewer[2]
            is_occluded = (np.abs(i) < 1) & (np.abs(j) < 1) & (heights <= MESH_HEIGHT)
        cells = tuple(
            ((coordinates[is_occluded] + 1) * (self.resolution / 2 - 1e-9)).astype(int)
            for coordinates in (i, j)
        )
        is_occluded[is_occluded] = heights[is_occluded] < self._cell_min_heights[cells] - 0.004
        return np.asarray(~is_occluded.any(axis=1))

    @cached_property
    def _cell_min_heights(self) -> Array:
        """The minimum z of each cell, so that points on the surface are not occluded."""
        z = self._vertices[..., 2]
        return np.stack([z[:-1, :-1], z[1:, :-1], z[1:, 1:], z[:-1, 1:]]).min(axis=0)

    def map_path_to_world(self, points: Array, max_added_points: int = 1_500) -> Array:
        """Map a path of slice `points` to the surface, subdividing long steps to follow it."""
        with np.errstate(all="ignore"):
            lengths = np.hypot(*(np.diff(points, axis=0) / self.half_extent).T)
            subdivisions = np.ceil(np.nan_to_num(lengths).clip(1e-9, 3) / 0.05)
        subdivisions[subdivisions.cumsum() - np.arange(len(subdivisions)) > max_added_points] = 1
        if not (subdivisions > 1).any():
            return self.map_to_world(points)
        vertex_offsets = np.append(0, subdivisions.cumsum())
        sample_offsets = np.arange(vertex_offsets[-1] + 1)
        return self.map_to_world(
            np.column_stack(
                [np.interp(sample_offsets, vertex_offsets, coordinates) for coordinates in points.T]
            )
        )

    def find_best_azimuth(self, start: Array, elevation: float) -> float:
        """Return the azimuth that best shows the descent and the surface, with `start` at left."""
        path = self.map_path_to_world(np.array([start, self.loss_slice.center]))
        surface_samples = self.facets[2][:: 1 + len(self.facets[2]) // 150]
        direction = np.nan_to_num(path[-1] - path[0]) * (1, 1, 0)
        direction /= np.linalg.norm(direction) or 1

        def score_azimuth(azimuth: float) -> float:
            camera = Camera(azimuth, elevation)
            visibility = (
                self.compute_visibility(path, camera).mean()
                + 1.5 * self.compute_visibility(surface_samples, camera).mean()
            )
            orientation_bonus = 0.2 * math.cos(azimuth) + 0.1 * abs(math.sin(2 * azimuth))
            return float(visibility + 0.1 * direction @ camera.right + orientation_bonus)

        candidates = (np.arange(16) + 0.4) * np.pi / 8
        return float(max(candidates, key=score_azimuth)) if len(surface_samples) else 0.0
