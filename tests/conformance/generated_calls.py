"""Run beside a client that openapi-python-client made: prints what it gets in a whole session."""

import io
import json
import sys

from generated import Client, models
from generated.api.data_sets import upload_dataset
from generated.api.export_and_import import export_model, import_model
from generated.api.jobs import get_job, job_events
from generated.api.models import get_model
from generated.api.prediction import predict
from generated.api.training import train
from generated.api.whole_data_sets import evaluate, job_metrics, job_result, score
from generated.types import File

with Client(base_url=sys.argv[1], raise_on_unexpected_status=True) as client:
    name, rows = sys.argv[2], b"size,kind\n1,a\n2,a\n8,b\n9,b\n"
    asked = {"client": client, "wait": 60}
    dataset = upload_dataset.sync(client=client, body=File(io.BytesIO(rows))).id
    job = train.sync(name, body=models.TrainRequest(dataset=dataset, target="kind"), **asked)
    scored = score.sync(name, body=models.ScoreRequest(dataset=dataset), **asked)
    evaluated = evaluate.sync(name, body=models.EvaluateRequest(dataset=dataset), **asked)
    file = export_model.sync(name, client=client, format_=models.ExportModelFormat.MAXMARGIN)
    question = models.PredictJsonPredictRequest(instances=[[0], [10]])
    found = {
        "status": get_job.sync(job.id, client=client).status,
        "events": job_events.sync(job.id, client=client)[:5],
        "table": job_result.sync(scored.id, client=client).split(),
        "result": json.loads(job_result.sync(evaluated.id, client=client))["accuracy"],
        "metrics": job_metrics.sync(evaluated.id, client=client).accuracy,
        "imported": import_model.sync(name, client=client, body=file).version,
        "predictions": predict.sync(name, client=client, body=question).predictions,
        "problem": get_model.sync("absent", client=client).code,
    }
print(json.dumps(found))
