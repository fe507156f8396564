def test_an_event_id_takes_back_only_that_event(api):
    for event_id in ("order-1", "order-2", None):
        api.like("ana", "mug", "jug", type="purchase", event_id=event_id)
    for event_id in ("order-1", "order-1", "no such order"):
        api.call("DELETE", "/users/ana/interactions/mug", event_id=event_id)
    assert api.delete("/users/ana/interactions/mug?event_id=").status_code == 422
    left = [(event["item_id"], event["event_id"]) for event in api.history("ana")]
    assert (len(left), ("mug", "order-1") in left) == (5, False)
    assert api.ids_for("ana") == []
