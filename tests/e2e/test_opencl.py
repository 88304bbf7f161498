import json
import re
import shutil
import signal
import sys

import pytest

import harness
import opencl
from device_events import Events, length

DESCRIBE = harness.PROGRAMS.parent.parent / "src" / "plugins" / "describe" / "opencl.py"


def record_arguments(folder, *options):
    recording = opencl.record(folder, opencl.compile_program("arguments"), options=options)
    values = {name: int(value) for name, value in map(str.split, recording.stdout.splitlines())}
    return recording.trail, values


@pytest.fixture(scope="module")
def arguments(tmp_path_factory):
    return record_arguments(tmp_path_factory.mktemp("arguments"))


@pytest.fixture(scope="module")
def scenes():
    return opencl.compile_program("scenes")


def test_exact_text_of_arguments(arguments):
    trail, values = arguments
    no_events = "num_events_in_wait_list: 0, event_wait_list: NULL"
    assert opencl.call_texts(trail) == [text.format(**values) for text in [
        "clBuildProgram(program: handle={program}, num_devices: 1, device_list[0]: handle={device},"
        ' options: "-D UNUSED=1", pfn_notify: NULL, user_data: NULL) = CL_SUCCESS',
        "clCreateBuffer(context: handle={context}, flags: CL_MEM_READ_WRITE|CL_MEM_ALLOC_HOST_PTR,"
        " size: 4096, host_ptr: NULL, errcode_ret: CL_SUCCESS) = handle={buffer}"
        " [allocated: handle={buffer}, allocated_bytes: 4096]",
        "clEnqueueWriteBuffer(command_queue: handle={queue}, buffer: handle={buffer},"
        " blocking_write: CL_FALSE, offset: 0, size: 4096, ptr: {data:#x}, " + no_events +
        ", event: handle={written}) = CL_SUCCESS",
        "clEnqueueNDRangeKernel(command_queue: handle={queue}, kernel: handle={kernel},"
        " work_dim: 2, global_work_offset: 0,5,0, global_work_size: 64,2,1, local_work_size: NULL,"
        " num_events_in_wait_list: 1, event_wait_list[0]: handle={written}, event: handle={ran})"
        " = CL_SUCCESS",
        "clEnqueueReadBuffer(command_queue: handle={queue}, buffer: handle={buffer},"
        " blocking_read: CL_TRUE, offset: 16, size: 64, ptr: {data:#x}, " + no_events +
        ", event: NULL) = CL_SUCCESS",
        "clCreateImage(context: handle={context}, flags: CL_MEM_READ_ONLY,"
        " image_format.image_channel_order: CL_RGBA,"
        " image_format.image_channel_data_type: CL_FLOAT,"
        " image_desc.image_type: CL_MEM_OBJECT_IMAGE2D, image_desc.image_width: 8,"
        " image_desc.image_height: 4, image_desc.image_depth: 0, image_desc.image_array_size: 0,"
        " image_desc.image_row_pitch: 0, image_desc.image_slice_pitch: 0,"
        " image_desc.num_mip_levels: 0, image_desc.num_samples: 0, image_desc.buffer: handle=0,"
        " host_ptr: NULL, errcode_ret: NULL) = handle={image}"
        " [allocated: handle={image}, allocated_bytes: 512]",
        "clEnqueueWriteImage(command_queue: handle={queue}, image: handle={image},"
        " blocking_write: CL_FALSE, origin: 1,2,0, region: 3,2,1, input_row_pitch: 0,"
        " input_slice_pitch: 0, ptr: {data:#x}, " + no_events + ", event: NULL) = CL_SUCCESS",
        "clFinish(command_queue: handle={queue}) = CL_SUCCESS",
        "clCreateBuffer(context: handle={context}, flags: 1099511627776, size: 0, host_ptr: NULL,"
        " errcode_ret: CL_INVALID_BUFFER_SIZE) = handle=0",
        "clCreateImage(context: handle=0, flags: 0, image_format: 0x1000, image_desc: NULL,"
        " host_ptr: NULL, errcode_ret: CL_INVALID_CONTEXT) = handle=0",
        "clEnqueueNDRangeKernel(command_queue: handle=0, kernel: handle={kernel}, work_dim: 2,"
        " global_work_offset: NULL, global_work_size: 0x1000, local_work_size: NULL,"
        " num_events_in_wait_list: 3, event_wait_list: 0x1000, event: 0x1000)"
        " = CL_INVALID_COMMAND_QUEUE",
        "clReleaseMemObject(memobj: handle={image}) = CL_SUCCESS [freed: handle={image}]"]]
    assert (values["value"], values["errno_kept"]) == (4, 1)


def test_api_all_has_the_rest_and_texts_stay_text(tmp_path):
    trail, values = record_arguments(tmp_path, "--api", "all")
    failed = "errcode_ret: NULL) = handle=0"
    assert opencl.call_texts(trail, "--name", "clCreateKernel") == [
        f"clCreateKernel(program: handle={values['program']}, kernel_name: \"spin\","
        f" errcode_ret: CL_SUCCESS) = handle={values['kernel']}",
        f"clCreateKernel(program: handle=0, kernel_name: 0x1000, {failed}",
        f"clCreateKernel(program: handle=0, kernel_name: {values['endless']:#x}, {failed}",
        f"clCreateKernel(program: handle=0, kernel_name: \"{'k' * 1020}...\", {failed}",
        f"clCreateKernel(program: handle={values['program']}, kernel_name: \"no\\x1b[1m\"such\"\","
        " errcode_ret: CL_INVALID_KERNEL_NAME) = handle=0"]
    calls = harness.counts(harness.report(trail), "api_calls")
    assert (calls["clSetKernelArg"], calls["clGetDeviceIDs"]) == (2, 1)


def test_the_list_as_json(arguments):
    trail, values = arguments
    listing = harness.report(trail, "--api-calls", "--name", "clEnqueue*", "--limit", "2")
    assert [(call["name"], call["args"][1], call["result"], call["unfinished"])
            for call in listing["api_call_list"]] == [
        ("clEnqueueWriteBuffer", {"name": "buffer", "value": f"handle={values['buffer']}"},
         "CL_SUCCESS", False),
        ("clEnqueueNDRangeKernel", {"name": "kernel", "value": f"handle={values['kernel']}"},
         "CL_SUCCESS", False)]
    assert (listing["complete"], listing["lost"]) == (True, 0)


def test_work_has_its_launch_size_and_valid_times(arguments):
    trail, _ = arguments
    events = Events(trail)
    assert [(work["name"], work["bytes"], events.launch_of(work)["name"], work["repairs"])
            for work in events.work] == [
        ("Memcpy HtoD", 4096, "clEnqueueWriteBuffer", []),
        ("spin", 0, "clEnqueueNDRangeKernel", []),
        ("Memcpy DtoH", 64, "clEnqueueReadBuffer", []),
        ("Memcpy HtoD", 3 * 2 * 16, "clEnqueueWriteImage", [])]
    events.check_launches()


def test_lengths_are_the_drivers_own(tmp_path, scenes):
    recording = opencl.record(tmp_path, scenes, "lengths")
    expected = [int(line) for line in recording.stdout.split()]
    assert [length(work) for work in Events(recording.trail).work] == \
        pytest.approx(expected, rel=1e-3)
    assert harness.counts(harness.report(recording.trail, "--strict-times"), "kernels") == \
        {"spin": 20}


def test_the_program_cannot_see_that_its_queues_are_profiled(tmp_path, scenes):
    recording = opencl.record(tmp_path, scenes, "queues")
    assert recording.stdout == harness.run(scenes, "queues", env=opencl.ENVIRONMENT).stdout
    events = Events(recording.trail)
    assert events.states() == {("spin", "done"): 5}
    assert [work["stream"] for work in events.work] == [1, 2, 3, 4, 5]


def test_threads_with_queues_of_their_own(tmp_path, scenes):
    recording = opencl.record(tmp_path, scenes, "threads")
    events = Events(recording.trail)
    assert events.states() == {("spin", "done"): 2001}
    assert len({work["link"] for work in events.work}) == 2001
    assert harness.lost_events(harness.report(recording.trail, "--strict-times")) == 0


def test_a_killed_program_keeps_what_finished_beside_a_hang(tmp_path, scenes):
    recording = opencl.record(tmp_path, scenes, "hang", status=-signal.SIGKILL)
    assert Events(recording.trail).states() == {("spin", "done"): 2, ("spin", "unfinished"): 1}
    last = harness.report(recording.trail, "--api-calls")["api_call_list"][-1]
    assert (last["name"], last["args"][0]["name"], last["result"], last["unfinished"]) == \
        ("clFinish", "command_queue", None, True)


def test_a_program_may_close_the_loader(tmp_path):
    program = harness.compile_program("opencl/unloads.c", hooks="none", flags=["-ldl"])
    assert Events(opencl.record(tmp_path, program).trail).states() == {("Memset", "done"): 2}


def test_headers_of_a_later_version_describe_the_same(tmp_path):
    def describe():
        harness.run(sys.executable, "-B", DESCRIBE, "gcc", tmp_path, tmp_path / "tables.h")
        return (tmp_path / "tables.h").read_text()
    shutil.copytree("/usr/include/CL", tmp_path / "CL")
    before = describe()
    for name, text in (
            ("cl.h", "#define CL_LATER 0x1005\n"
                     "extern CL_API_ENTRY cl_int CL_API_CALL clLater(cl_kernel kernel);"),
            ("cl_icd.h", "void *clLater;")):
        header = tmp_path / "CL" / name
        header.write_text(re.sub(r"(?m)^(?=#define CL_DEVICE_TYPE\s|} cl_icd_dispatch)",
                                 f"#ifdef CL_VERSION_9_0\n{text}\n#endif\n", header.read_text()))
        assert "clLater" in header.read_text()
    assert describe() == before


def test_gpu_none_leaves_it_alone(tmp_path):
    trail, values = record_arguments(tmp_path, "--gpu", "none")
    profile = harness.report(trail)
    assert (profile["api_calls"], profile["kernels"], values["value"]) == ([], [], 4)


def test_the_layer_passes_calls_on_when_nothing_records(scenes):
    layer = harness.BUILD / "lib" / "ticktrail" / "libticktrail-opencl.so"
    layered = harness.run(scenes, "queues", env={**opencl.ENVIRONMENT, "OPENCL_LAYERS": layer})
    assert layered.stdout == harness.run(scenes, "queues", env=opencl.ENVIRONMENT).stdout


def test_doctor_tries_the_layer():
    def finding(**env):
        output = harness.ticktrail("doctor", "--format", "json", env=env).stdout
        row, = (row for row in json.loads(output)["checks"] if row["name"] == "opencl")
        return row["status"], row["detail"]
    assert finding(**opencl.ENVIRONMENT) == ("ok", "the loader takes the layer, and has 1 platform")
    assert finding(OCL_ICD_VENDORS="none.icd") == ("missing", "the loader finds no platform")
