# These checks need a tool that asks the client for sampling, which is deprecated.
server:
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
