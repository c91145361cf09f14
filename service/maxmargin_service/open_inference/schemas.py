"""The protocol's shapes. It lets clients send parameters that a server does not know."""

from typing import Annotated, Any, TypeAlias

from pydantic import BaseModel, Field

from maxmargin.data.fields import Fields, one_of

DTYPES = {
    "BOOL": "?",
    "UINT8": "u1",
    "UINT16": "<u2",
    "UINT32": "<u4",
    "UINT64": "<u8",
    "INT8": "i1",
    "INT16": "<i2",
    "INT32": "<i4",
    "INT64": "<i8",
    "FP16": "<f2",
    "FP32": "<f4",
    "FP64": "<f8",
}
Datatype: TypeAlias = Annotated[str, one_of([*DTYPES, "BYTES"])]
Parameters: TypeAlias = dict[str, Any] | None


class InputTensor(Fields):
    name: str
    shape: list[Annotated[int, Field(ge=0, lt=2**31)]] = Field(max_length=8)
    datatype: Datatype
    parameters: Parameters = None
    data: list[Any] | None = Field(None, description="Flat or nested; absent if it comes as binary")


class RequestedOutput(Fields):
    name: str
    parameters: Parameters = None


class InferRequest(Fields):
    model_name: str | None = Field(None, description="KServe's client sends it. The path decides")
    id: str | None = None
    parameters: Parameters = Field(None, description="`threshold` and `binary_data_output`")
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[RequestedOutput] | None = Field(None, description="By default, all of them")


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class OutputTensor(TensorMetadata):
    parameters: Parameters = None
    data: list[Any] | None = None


class InferResponse(BaseModel):
    model_name: str
    model_version: str
    id: str | None = None
    parameters: Parameters = Field(None, description="`warnings`, as JSON text, if there are any")
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReady(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class Error(BaseModel):
    error: str
