// Fills y with the words of Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as
// 1, 2, 3"). The state is a counter of four words and a key of two. Block `n` of the output is the
// counter with `n` added to its first word, enciphered.
//
// Each invocation makes RUN quads, which follow the `params.first` of earlier launches.

#type T, W
#const THREADS, RUN, IS_WIDE
#param quads, first
#input state
#output y

// W is U64, so that the shader has its library whatever T is.
fn widened(word: u32) -> W { return U64_from_words(vec2(word, 0u)); }

// Where u64 is native, compilers find their widening multiplication in this.
fn whole_product(a: u32, b: u32) -> vec2u { return words_of_U64(mul_U64(widened(a), widened(b))); }

fn philox(counter: vec4u, first_key: vec2u) -> vec4u {
  var block = counter;
  var key = first_key;
  @unroll for (var round_number = 0u; round_number < 10u; round_number++) {
    let left = whole_product(0xd2511f53u, block.x);
    let right = whole_product(0xcd9e8d57u, block.z);
    block = vec4(right.y ^ block.y ^ key.x, right.x, left.y ^ block.w ^ key.y, left.x);
    key += vec2(0x9e3779b9u, 0xbb67ae85u);
  }
  return block;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) workgroup: vec3u, @builtin(local_invocation_index) thread: u32) {
  let counter = vec4(load_state(0u), load_state(1u), load_state(2u), load_state(3u));
  let key = vec2(load_state(4u), load_state(5u));
  let first = ((workgroup.x + params.origin.x) * THREADS + thread) * RUN;
  let stop = min(first + RUN, params.quads);
  for (var quad = first; quad < stop; quad++) {
    let number = params.first + quad;
    if IS_WIDE {
      let a = philox(counter + vec4(2u * number, 0u, 0u, 0u), key);
      let b = philox(counter + vec4(2u * number + 1u, 0u, 0u, 0u), key);
      store4_y(quad, array<T, 4>(
        U64_from_words(a.xy), U64_from_words(a.zw), U64_from_words(b.xy), U64_from_words(b.zw)));
    } else {
      let a = philox(counter + vec4(number, 0u, 0u, 0u), key);
      store4_y(quad, array<T, 4>(a.x, a.y, a.z, a.w));
    }
  }
}
