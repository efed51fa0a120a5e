import pytest
from django.db import OperationalError, connection


@pytest.mark.parametrize("queries_answered", [0, 1, 2, 3])
@pytest.mark.parametrize("address", ["/api/v1/projects/default/kernels/", "/kernels/"])
def test_a_database_that_goes_at_any_point_of_a_request_gets_503(
    api, browser, original, address, queries_answered
):
    answered = []

    def go_away(execute, *query):
        if len(answered) == queries_answered:
            raise OperationalError("server closed the connection unexpectedly")
        answered.append(query)
        return execute(*query)

    with connection.execute_wrapper(go_away):
        reply = (api if address.startswith("/api/") else browser).get(address)
    assert reply.status_code == 503
    assert "cannot reach its database" in reply.text


def test_a_query_that_can_never_work_is_not_taken_for_an_outage(api):
    bad = "SELECT nothing()" if connection.vendor == "sqlite" else "SELECT repeat('x', 2000000000)"

    def spoil(execute, sql, parameters, *rest):
        return (
            execute(bad, None, *rest)
            if "catalog_kernel" in sql
            else execute(sql, parameters, *rest)
        )

    with connection.execute_wrapper(spoil), pytest.raises(OperationalError):
        api.get("kernels/")
