//! Skills as rig tools.
