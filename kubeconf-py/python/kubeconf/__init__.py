"""Read, edit, merge and generate kubeconfigs, with kubectl's semantics.

    target = kubeconf.load().resolve(context="prod", namespace="web")
    api = kubernetes.client.CoreV1Api(target.api_client())

Wherever a function takes input, a `str` or `Path` names a file, `bytes` are a file's contents,
and a mapping is its data. A duration is a `timedelta`, seconds, or text such as `"1h30m"`.
"""

from ._loading import Config, Target, load, resolve_provider
from ._native import VERSION

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._cache import clear_credential_cache
    from ._editing import Document, Files, edit, generate, merge
    from ._entries import ClusterSummary, UserSummary
    from ._errors import (
        ApplyError,
        ConflictError,
        CredentialError,
        Error,
        FileError,
        InvalidError,
        LimitError,
        LockedError,
        NotFoundError,
        ParseError,
        ServerError,
        SignerError,
    )
    from ._fleet import (
        Plan,
        destination,
        import_hiera,
        import_pillar,
        kube_env,
        metrics,
        names,
        plan,
        status,
        written_kubeconfigs,
    )
    from ._lint import Finding, LintReport, lint
    from ._pki import (
        Authority,
        Certificate,
        CfsslSigner,
        CommandSigner,
        Identity,
        KubernetesSigner,
        VaultSigner,
        bundle,
        certificate_request,
        generate_key,
    )
    from ._results import (
        ContextSummary,
        EntryChange,
        Expiry,
        Explanation,
        Fault,
        FieldChange,
        FileChange,
        Grant,
        Imported,
        Names,
        Outcome,
        Progress,
        Ready,
        Rename,
        Report,
        Setting,
        UserInfo,
        WrittenKubeconfig,
    )
    from ._serving import Served
    from ._types import FaultCode, GenerateOptions, Overrides
else:

    def __getattr__(name):
        # Reading a kubeconfig needs none of these, nor the standard modules that they import.
        if name in __all__:
            for module in (
                "_errors",
                "_results",
                "_types",
                "_editing",
                "_fleet",
                "_lint",
                "_pki",
                "_cache",
                "_entries",
                "_serving",
            ):
                members = vars(__import__(module, globals(), level=1))
                if name in members:
                    return globals().setdefault(name, members[name])
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return [*__all__, "__version__"]


__version__ = VERSION
__all__ = [
    "ApplyError",
    "Authority",
    "Certificate",
    "CfsslSigner",
    "ClusterSummary",
    "CommandSigner",
    "Config",
    "ConflictError",
    "ContextSummary",
    "CredentialError",
    "Document",
    "EntryChange",
    "Error",
    "Expiry",
    "Explanation",
    "Fault",
    "FaultCode",
    "FieldChange",
    "FileChange",
    "FileError",
    "Files",
    "Finding",
    "GenerateOptions",
    "Grant",
    "Identity",
    "Imported",
    "InvalidError",
    "KubernetesSigner",
    "LimitError",
    "LintReport",
    "LockedError",
    "Names",
    "NotFoundError",
    "Outcome",
    "Overrides",
    "ParseError",
    "Plan",
    "Progress",
    "Ready",
    "Rename",
    "Report",
    "Served",
    "ServerError",
    "Setting",
    "SignerError",
    "Target",
    "UserInfo",
    "UserSummary",
    "VaultSigner",
    "WrittenKubeconfig",
    "bundle",
    "certificate_request",
    "clear_credential_cache",
    "destination",
    "edit",
    "generate",
    "generate_key",
    "import_hiera",
    "import_pillar",
    "kube_env",
    "lint",
    "load",
    "merge",
    "metrics",
    "names",
    "plan",
    "resolve_provider",
    "status",
    "written_kubeconfigs",
]
