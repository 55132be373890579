// Calls, constant tables, strings, pointers in data and LDS: all that makes a linker work.
constant float weights[] = {0.5f, 0.25f, 0.125f, 0.0625f};
constant char *constant names[] = {"left", "right"};
global int launches = 1;
global int *global last = &launches;
global int scratch[64];

__attribute__((noinline)) float weigh(float value, int index) { return value * weights[index & 3]; }

kernel void blur(global float *out, global const float *in, int count) {
  local float tile[64];
  int item = __builtin_amdgcn_workitem_id_x();
  tile[item] = in[item];
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup"), __builtin_amdgcn_s_barrier();
  float sum = 0;
  for (int step = 0; step < count; step++) sum += weigh(tile[(item + step) & 63], step);
  out[item] = sum;
}

kernel void spell(global char *out, int which) {
  out[0] = names[which & 1][which >> 1];
  scratch[which & 63] = ++*last;
}
