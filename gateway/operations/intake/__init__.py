"""The gate: from a call to a result, a refusal or an operation."""
