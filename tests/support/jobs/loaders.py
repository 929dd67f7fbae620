"""Writes a small data set in a real library's format, or reads all of it with that library.

Usage: loaders.py make|read LOADER FOLDER
"""

import os
import sys
from pathlib import Path

import numpy as np

action, loader, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
images = np.random.default_rng(0).integers(0, 256, (256, 160, 160, 3), dtype=np.uint8)
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_OFFLINE="1")
making = action == "make"


def image_files():
    from PIL import Image

    if making:
        (folder / "a").mkdir()
        for number, image in enumerate(images):
            Image.fromarray(image).save(folder / f"a/{number}.png")
    return sorted(folder.glob("a/*.png"))


def imagefolder():
    from torch.utils.data import DataLoader
    from torchvision import datasets, transforms

    image_files()
    # ImageFolder would take lost+found for a class.
    data = datasets.ImageFolder(folder, transforms.ToTensor(), allow_empty=True)
    return [batch for batch, _ in DataLoader(data, 16, num_workers=2)]


def decode_image():
    from torchvision.io import decode_image

    return [decode_image(str(path)) for path in image_files()]


def opencv():
    import cv2

    return [cv2.imread(str(path)) for path in image_files()]


def np_load():
    for number, image in enumerate(images if making else []):
        np.save(folder / f"{number}.npy", image)
    return [np.load(path) for path in folder.glob("*.npy")]


def memmap():
    if making:
        np.save(folder / "all.npy", images)
    return [image.sum() for image in np.load(folder / "all.npy", mmap_mode="r")]


def hdf5():
    import h5py

    with h5py.File(folder / "all.h5", "w" if making else "r", locking=False) as file:
        if making:
            file.create_dataset("images", data=images, chunks=(1, *images.shape[1:]))
        return list(file["images"])


def lmdb():
    import lmdb

    options = {"readonly": not making, "lock": False, "readahead": False, "map_size": 1 << 26}
    with lmdb.open(str(folder), **options) as database, database.begin(write=making) as transaction:
        for number, image in enumerate(images if making else []):
            transaction.put(b"%d" % number, image.tobytes())
        return [value for _, value in transaction.cursor()]


def webdataset():
    import webdataset

    path = str(folder / "all.tar")
    if making:
        with webdataset.TarWriter(path) as writer:
            for number, image in enumerate(images):
                writer.write({"__key__": str(number), "npy": image})
    return list(webdataset.WebDataset(path, shardshuffle=False))


def parquet():
    import pyarrow
    import pyarrow.parquet

    if making:
        table = pyarrow.table({"image": [image.tobytes() for image in images]})
        pyarrow.parquet.write_table(table, folder / "all.parquet", row_group_size=16)
    return pyarrow.parquet.read_table(folder / "all.parquet")


def hf_datasets():
    import datasets

    if making:
        data = datasets.Dataset.from_dict({"image": [image.tobytes() for image in images]})
        data.save_to_disk(folder, num_shards=4)
    return list(datasets.load_from_disk(folder))


def safetensors():
    from safetensors.numpy import load_file, save_file

    if making:
        save_file({str(number): image for number, image in enumerate(images)}, folder / "all.st")
    return [image.sum() for image in load_file(folder / "all.st").values()]


def tfrecord():
    import tensorflow as tf

    path = str(folder / "all.tfrecord")
    if making:
        with tf.io.TFRecordWriter(path) as writer:
            for image in images:
                writer.write(image.tobytes())
    return list(tf.data.TFRecordDataset(path))


def onnxruntime():
    import onnx
    import onnxruntime

    if making:
        weights = onnx.numpy_helper.from_array(np.ones((2048, 2048), np.float32), "w")
        x, y = (onnx.helper.make_tensor_value_info(name, 1, [1, 2048]) for name in "xy")
        node = onnx.helper.make_node("MatMul", ["x", "w"], ["y"])
        graph = onnx.helper.make_graph([node], "model", [x], [y], [weights])
        opsets = [onnx.helper.make_opsetid("", 17)]
        model = onnx.helper.make_model(graph, opset_imports=opsets, ir_version=8)
        onnx.save(model, folder / "model.onnx", save_as_external_data=True, location="weights")
    session = onnxruntime.InferenceSession(folder / "model.onnx")
    return session.run(None, {"x": np.ones((1, 2048), np.float32)})


assert len(globals()[loader]()) > 0
