"""Write the small files under files/vtk/ with VTK's Python package and meshio.

Each is one snapshot on 3 x 2 x 2 points at x = 1 + i / 2, y = 2 + j and z = 3 + 2 k. The point
array U holds the coordinates, and the cell array p is 10 and 20. They also seed the fuzzers.
"""

from pathlib import Path
from typing import Any

import meshio
import numpy as np
import vtk
from vtk.util.numpy_support import vtk_to_numpy

DIRECTORY = Path(__file__).parent / "files" / "vtk"


def make_image() -> Any:
    image = vtk.vtkImageData()
    image.SetDimensions(3, 2, 2)
    image.SetOrigin(1, 2, 3)
    image.SetSpacing(0.5, 1, 2)
    image.point_data["U"] = np.array([image.GetPoint(i) for i in range(12)], "f4")
    image.cell_data["p"] = np.array([10, 20], "i2")
    return image


def apply_filter(algorithm: Any, dataset: Any) -> Any:
    algorithm.SetInputData(dataset)
    algorithm.Update()
    return algorithm.GetOutput()


def make_rectilinear(image: Any) -> Any:
    grid = vtk.vtkRectilinearGrid()
    grid.SetDimensions(3, 2, 2)
    grid.x_coordinates = np.array([1, 1.5, 2])
    grid.y_coordinates = np.array([2.0, 3])
    grid.z_coordinates = np.array([3.0, 5])
    grid.CopyAttributes(image)
    return grid


def write(name: str, dataset: Any, *settings: str) -> None:
    writer = vtk.vtkXMLDataObjectWriter.NewWriter(dataset.GetDataObjectType())
    writer.SetFileName(str(DIRECTORY / name))
    writer.SetInputData(dataset)
    writer.SetBlockSize(64)
    for setting in settings:
        getattr(writer, setting)()
    writer.Write()


def main() -> None:
    DIRECTORY.mkdir(exist_ok=True)
    image = make_image()
    cells = apply_filter(vtk.vtkAppendFilter(), image)
    curvilinear = apply_filter(vtk.vtkImageDataToPointSet(), image)
    raw, plain = "EncodeAppendedDataOff", "SetCompressorTypeToNone"
    write("ascii.vtu", cells, "SetDataModeToAscii")
    write("inline.vtu", cells, "SetDataModeToBinary", plain)
    write("inline_zlib.vts", curvilinear, "SetDataModeToBinary", "SetHeaderTypeToUInt64")
    write("base64_lz4.vti", image, "SetCompressorTypeToLZ4")
    write("raw_big_endian.vtr", make_rectilinear(image), raw, plain, "SetByteOrderToBigEndian")
    write("raw_lzma.vti", image, raw, "SetCompressorTypeToLZMA")
    write("polyhedra.vtu", apply_filter(vtk.vtkConvertToPolyhedra(), cells), raw, plain)
    points = vtk_to_numpy(cells.GetPoints().GetData())
    hexahedra = np.array([[0, 1, 4, 3, 6, 7, 10, 9], [1, 2, 5, 4, 7, 8, 11, 10]])
    mesh = meshio.Mesh(points, [("hexahedron", hexahedra)], {"U": points}, {"p": [[10.0, 20.0]]})
    mesh.write(DIRECTORY / "meshio.vtu")


if __name__ == "__main__":
    main()
