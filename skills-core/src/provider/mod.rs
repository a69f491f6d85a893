//! Skills as the tools of a model provider.
