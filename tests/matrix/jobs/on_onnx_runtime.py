"""ONNX Runtime on its own threads, fed inline or by a pool of reader threads."""

import collections
import concurrent.futures

import numpy
import onnx
import onnxruntime
from planted import Trainer, given, load_batch, settings

size = given["size"]
shape = [onnx.helper.make_tensor_value_info(name, 1, [size, size]) for name in "xy"]
product = onnx.helper.make_node("MatMul", ["x", "x"], ["y"])
graph = onnx.helper.make_graph([product], "square", shape[:1], shape[1:])
model = onnx.helper.make_model(
    graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 17)]
)
session = onnxruntime.InferenceSession(model.SerializeToString())
matrix = numpy.ones((size, size), numpy.float32)

trainer = Trainer()
trainer.launch_all = lambda: session.run(None, {"x": matrix})
pool = concurrent.futures.ThreadPoolExecutor(settings.workers or 1)
ahead = collections.deque()
for step in range(settings.steps):
    while len(ahead) < 2 * settings.workers:
        ahead.append(pool.submit(load_batch, step + len(ahead)))
    if ahead:
        ahead.popleft().result()
    else:
        load_batch(step)
    trainer.step()
trainer.report()
