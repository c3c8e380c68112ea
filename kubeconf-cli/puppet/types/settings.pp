# @summary A hash that is handed to kubeconf as it is.
type Kubeconf::Settings = Variant[Hash, Sensitive[Hash], Deferred]
