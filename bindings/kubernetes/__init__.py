"""Reads Kubernetes manifests into the nouns of `simcore.cluster.jobs`. Nothing is run or fetched.

    documents = load_documents(["cluster.json", "jobs.yaml", "-"])  # list[Document]; - is stdin
    manifests = Manifests(documents)

    manifests.jobs             # list[Job], in the order given
    manifests.compute_domains  # list[ComputeDomain]
    manifests.quotas           # list[Quota]
    manifests.operator         # Operator, or None if no document configures it
    manifests.warnings         # list[CodedWarning]: what was skipped or assumed, and where
    manifests.others           # list[Document]: those that are no Kubernetes objects, untouched

    manifests.read_job(timeline, ("events", 3, "submit"))  # a Job written inside another document

`read_job` resolves references among the same documents, and adds to `warnings` but not to `jobs`.
All three raise `InputError` with the file, the document, the field, the cause and the fix.

On an OperatorConfiguration, the annotation `simcore.io/mnnvl-behavior: opt-in` (the default is
`automatic`) sets `Operator.opt_in`, and `simcore.io/compute-domain-crd: absent` (the default is
`installed`) clears `Operator.crd_installed`.
"""

from simcore.bindings.kubernetes.loading import load_documents, parse_documents
from simcore.bindings.kubernetes.reader import Manifests

__all__ = ["Manifests", "load_documents", "parse_documents"]
