"""Systems that are named as a MODEL but come from no hub: rules, and published networks that train from scratch."""

NETWORKS = {
    "memory-network": "picking_networks:MemoryNetwork",
    "attentive-reader": "picking_networks:AttentiveReader",
    "bidaf": "span_networks:Bidaf",
    "r-net": "span_networks:RNet",
}
