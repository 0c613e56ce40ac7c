rj_extent_memory</*@count*/> rj_memory = {{/*@entry_bytes*/}};
rj_u64 rj_local[decltype(rj_memory)::LOCAL_BYTES / sizeof(rj_u64)];
bool rj_has_room = rj_memory.start(rj_local);
for (; rj_has_room; rj_has_room = rj_memory.grow()) {
    /*@compute*/
    if (!rj_memory.is_short()) break;
}
rj_memory.release();
if (!rj_has_room) rj_out.refused = /*@no_room*/;
