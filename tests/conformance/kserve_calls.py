"""Run with KServe's own environment: prints what its client gets from a model of a matrix."""

import asyncio
import json
import sys

import numpy as np
from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig


async def main(url, name):
    client = InferenceRESTClient(RESTConfig(protocol="v2"))
    found = [
        await client.is_server_live(url),
        await client.is_server_ready(url),
        await client.is_model_ready(url, name),
    ]
    for binary in (False, True):
        rows = InferInput("x", [2, 2], "FP64")
        rows.set_data_from_numpy(np.array([[0.0, 0], [3, 3]]), binary_data=binary)
        answer = await client.infer(url, InferRequest(name, [rows]), model_name=name)
        found.append(answer.outputs[0].as_numpy().tolist())
    await client.close()
    print(json.dumps(found))


asyncio.run(main(*sys.argv[1:]))
