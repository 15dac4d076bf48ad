// hpvm_binary includes this in a program that links IR, which may reach into a tensor without any header.
#pragma once

// From now on, every tensor's values are brought to `host_data` as it is made.
extern "C" void hpvm_request_all_tensors();

[[gnu::constructor(101)]] static void hpvm_prepare_for_bitcode() { hpvm_request_all_tensors(); }
