"""Each operation, defined once for both clients.

An operation is a generator that takes the session, yields requests and returns its result. Its
signature and docstring become the method's. To add one, write it in the module for its subject,
then bind it with a line in `Client` and a line in `AsyncClient`. One that is not public takes a
single line in `AppOperations` instead.

A connection sends a request again if the link breaks before the reply. An operation that the hub
would refuse the second time must check `Request.repeated`.
"""
