"""Checks series that VTK's Python package writes, and opens the exported files with it and meshio.

Usage: meshes.py PATH_TO_BAYESDYN
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import meshio
import numpy as np
import vtk
from vtk.util.numpy_support import numpy_to_vtk, vtk_to_numpy

PROGRAM = Path(sys.argv[1]).resolve()
TIMES = 0.25 * np.arange(40)
FREQUENCY = 0.3
NOISE = 0.01


def run(arguments: str, rank_count: int = 1) -> Any:
    launcher = ["mpirun", "-n", str(rank_count)] if rank_count > 1 else []
    command = [*launcher, str(PROGRAM), *arguments.split(), "--json", "--quiet"]
    process = subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=300)
    return json.loads(process.stdout)


def apply_filter(algorithm: Any, dataset: Any) -> Any:
    algorithm.SetInputData(dataset)
    algorithm.Update()
    return algorithm.GetOutput()


def get_points(dataset: Any) -> np.ndarray:
    return np.array([dataset.GetPoint(i) for i in range(dataset.GetNumberOfPoints())])


def get_centers(dataset: Any) -> np.ndarray:
    return get_points(apply_filter(vtk.vtkCellCenters(), dataset))


def compute_mode(points: np.ndarray) -> np.ndarray:
    return (1 + points[:, 1]) * np.exp(1j * (points[:, 0] + points[:, 2]))


def compute_vector_mode(points: np.ndarray) -> np.ndarray:
    return np.outer(compute_mode(points), [1, 0.5j, -2])


def make_image() -> Any:
    image = vtk.vtkImageData()
    image.SetExtent(2, 9, 0, 4, -1, 1)
    image.SetSpacing(0.5, 0.25, 1)
    return image


def make_curvilinear() -> Any:
    grid = apply_filter(vtk.vtkImageDataToPointSet(), make_image())
    points = get_points(grid)
    grid.GetPoints().SetData(numpy_to_vtk(points + 0.1 * np.sin(points[:, [1, 2, 0]]), deep=True))
    return grid


def make_tetrahedra() -> Any:
    return apply_filter(vtk.vtkDataSetTriangleFilter(), make_curvilinear())


def make_polyhedra() -> Any:
    return apply_filter(vtk.vtkConvertToPolyhedra(), make_tetrahedra())


def make_surface() -> Any:
    return apply_filter(vtk.vtkGeometryFilter(), make_curvilinear())


def write_snapshot(dataset: Any, path: str) -> None:
    if not Path(path).suffix.startswith(".p"):
        writer = vtk.vtkXMLDataObjectWriter.NewWriter(dataset.GetDataObjectType())
        writer.SetInputData(dataset)
    else:
        kind = dataset.GetClassName().removeprefix("vtk")
        if kind == "UnstructuredGrid":
            source = vtk.vtkExtractUnstructuredGridPiece()
            source.SetInputData(dataset)
        else:
            # A file's reader gives the part of the extent that each piece asks for.
            whole = "whole" + Path(path).suffix.replace(".p", ".")
            write_snapshot(dataset, whole)
            source = getattr(vtk, f"vtkXML{kind}Reader")(file_name=whole)
        writer = getattr(vtk, f"vtkXMLP{kind}Writer")(number_of_pieces=3, end_piece=2)
        writer.SetInputConnection(source.GetOutputPort())
    writer.SetFileName(path)
    writer.Write()


def write_series(dataset: Any, extension: str) -> None:
    rng = np.random.default_rng(1)
    modes = {"U": compute_vector_mode(get_points(dataset)), "p": compute_mode(get_centers(dataset))}
    entries = []
    for index, time in enumerate(TIMES):
        for name, data in (("U", dataset.point_data), ("p", dataset.cell_data)):
            signal = (modes[name] * np.exp(2j * np.pi * FREQUENCY * time)).real
            data[name] = signal + NOISE * rng.normal(size=signal.shape)
        write_snapshot(dataset, f"flow_{index}{extension}")
        entries.append(f'<DataSet timestep="{time}" file="flow_{index}{extension}"/>')
    collection = f"<Collection>{''.join(entries)}</Collection>"
    Path("flow.pvd").write_text(f'<VTKFile type="Collection">{collection}</VTKFile>')


def read_dataset(path: str) -> Any:
    reader = vtk.vtkXMLGenericDataObjectReader(file_name=path)
    reader.Update()
    return reader.GetOutput()


def check_same_mesh(actual: Any, expected: Any) -> None:
    np.testing.assert_allclose(get_points(actual), get_points(expected), atol=1e-6)
    np.testing.assert_allclose(get_centers(actual), get_centers(expected), atol=1e-6)
    for measure in ("Area", "Volume"):
        sizes = [
            vtk_to_numpy(apply_filter(vtk.vtkCellSizeFilter(), one).cell_data.GetArray(measure))
            for one in (actual, expected)
        ]
        np.testing.assert_allclose(sizes[0], sizes[1], atol=1e-6)


def check_series(make_mesh: Callable[[], Any], extension: str, rank_count: int) -> None:
    write_series(make_mesh(), extension)
    first = read_dataset(f"flow_0{extension}")
    summary = run("fit flow.pvd --variable U,p -o fit.nc", rank_count)
    assert abs(summary["modes"][0]["frequency"]["mean"] - FREQUENCY) < 1e-4

    run("export fit.nc -o modes.vtu", rank_count)
    modes = read_dataset("modes.vtu")
    check_same_mesh(modes, first)
    expected = {"U": compute_vector_mode(get_points(first)), "p": compute_mode(get_centers(first))}
    for name, data in (("U", modes.point_data), ("p", modes.cell_data)):
        mode = np.array(data[f"{name}_mode_1_real"]) + 1j * np.array(data[f"{name}_mode_1_imag"])
        np.testing.assert_allclose(mode, expected[name], atol=2 * NOISE)
    if make_mesh is not make_polyhedra:
        amplitude = meshio.read("modes.vtu").point_data["U_mode_1_amplitude"]
        np.testing.assert_allclose(amplitude, abs(expected["U"]), atol=2 * NOISE)

    run("predict fit.nc --horizon 2 -o forecast.pvd", rank_count)
    entries = ElementTree.parse("forecast.pvd").findall(".//DataSet")
    times = [float(entry.attrib["timestep"]) for entry in entries]
    np.testing.assert_allclose(times, 0.25 * np.arange(42))
    last = read_dataset(entries[-1].attrib["file"])
    check_same_mesh(last, first)
    truth = (expected["p"] * np.exp(2j * np.pi * FREQUENCY * times[-1])).real
    np.testing.assert_allclose(np.array(last.cell_data["p_mean"]), truth, atol=2 * NOISE)
    print(f"{make_mesh.__name__}, {extension}, {rank_count} ranks: the planted mode")


def main() -> None:
    cases = [(make_tetrahedra, ".vtu", rank_count) for rank_count in (1, 2, 3)]
    cases += [(make_tetrahedra, ".pvtu", 2), (make_polyhedra, ".vtu", 1), (make_surface, ".vtp", 1)]
    cases += [(make_image, ".vti", 1), (make_image, ".pvti", 3), (make_curvilinear, ".pvts", 2)]
    for case in cases:
        with tempfile.TemporaryDirectory() as directory, chdir(directory):
            check_series(*case)


if __name__ == "__main__":
    main()
