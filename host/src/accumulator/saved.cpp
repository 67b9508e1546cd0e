#include "accumulator/saved.hpp"

#include "core/text.hpp"
#include "storage/archive.hpp"

namespace bulkmetrics::host {
namespace {

constexpr std::string_view kSignature = "bulkmetrics accumulator\n";

using Header = std::pair<i64, u64>;  // It holds the format number and a checksum of the body.

u64 checksum_of(std::string_view bytes) {
  u64 sum = 0;
  for (const char byte : bytes) sum = sum * 0x100000001B3ULL + static_cast<u8>(byte) + 1;
  return sum;
}

}  // namespace

std::string write_saved(const Saved& saved) {
  const Bytes body = to_bytes(saved);
  return cat(kSignature, to_bytes(Header{kFormat, checksum_of(body.text())}).text(), body.text());
}

Saved read_saved(std::string_view text) {
  if (!text.starts_with(kSignature)) throw InputError("this is not a saved accumulator");
  text.remove_prefix(kSignature.size());
  const auto [format, checksum] =
      from_bytes<Header>(Bytes::copy_of(text.substr(0, sizeof(Header))));
  if (format < 1 || format > kFormat) {
    throw InputError(cat("the accumulator was saved in format ", format,
                         ", and this release reads formats up to ", kFormat),
                     "upgrade bulkmetrics");
  }
  text.remove_prefix(sizeof(Header));
  if (checksum_of(text) != checksum)
    throw InputError("the saved accumulator is cut short or damaged");
  auto saved = from_bytes<Saved>(Bytes::copy_of(text), format);
  for (Bytes& packed : saved.batches) packed = in_current_format(packed, format);
  return saved;
}

}  // namespace bulkmetrics::host
