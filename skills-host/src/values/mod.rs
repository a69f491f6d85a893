//! Values from schemas.
