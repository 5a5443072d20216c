"""Light clients for acknowledged mail, to hubbub and to JetStream. `nativeload` runs them."""
