// Compiles only if the plugin's declarations agree with NVTX's own.
#include "../../../src/plugins/nvtx/payload_abi.h"

#if __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>

#define SAME(ours, theirs) _Static_assert((ours) == (theirs), #ours)
#define FIELD(ours, our_field, theirs, their_field)                                                \
    SAME(offsetof(struct ours, our_field), offsetof(theirs, their_field))

SAME(NVTX_MODULE_PAYLOAD, NVTX_EXT_PAYLOAD_MODULEID);
SAME(NVTX_SLOT_REGISTER_SCHEMA, NVTX3EXT_CBID_nvtxPayloadSchemaRegister);
SAME(NVTX_SLOT_POP_WITH_PAYLOAD, NVTX3EXT_CBID_nvtxRangePopPayload);
SAME(NVTX_FIRST_STATIC_SCHEMA, NVTX_PAYLOAD_SCHEMA_ID_STATIC_START);
SAME(NVTX_PAYLOAD_BY_SCHEMA, NVTX_PAYLOAD_TYPE_EXT);
FIELD(nvtx_extension, module, nvtxExtModuleInfo_t, moduleId);
FIELD(nvtx_extension, segment_count, nvtxExtModuleInfo_t, segmentsCount);
FIELD(nvtx_extension, segments, nvtxExtModuleInfo_t, segments);
FIELD(nvtx_segment, slot_count, nvtxExtModuleSegment_t, slotCount);
FIELD(nvtx_segment, slots, nvtxExtModuleSegment_t, functionSlots);
SAME(sizeof(struct nvtx_schema_entry), sizeof(nvtxPayloadSchemaEntry_t));
FIELD(nvtx_schema_entry, name, nvtxPayloadSchemaEntry_t, name);
FIELD(nvtx_schema_entry, offset, nvtxPayloadSchemaEntry_t, offset);
FIELD(nvtx_schema, entries, nvtxPayloadSchemaAttr_t, entries);
FIELD(nvtx_schema, entry_count, nvtxPayloadSchemaAttr_t, numEntries);
FIELD(nvtx_schema, size_bytes, nvtxPayloadSchemaAttr_t, payloadStaticSize);
FIELD(nvtx_schema, id, nvtxPayloadSchemaAttr_t, schemaId);
FIELD(nvtx_payload, schema_id, nvtxPayloadData_t, schemaId);
FIELD(nvtx_payload, size_bytes, nvtxPayloadData_t, size);
FIELD(nvtx_payload, bytes, nvtxPayloadData_t, payload);
#endif
