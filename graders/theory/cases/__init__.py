"""Problems and examples that several stages use."""
