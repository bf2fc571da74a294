#include "potmap/common/DeviceParticles.h"

#include <algorithm>
#include <cstring>

namespace PotMap {
namespace {

bool isZero(const OpenMM::mm_int4& offset) {
    return offset.x == 0 && offset.y == 0 && offset.z == 0;
}

}  // namespace

StagedArray::StagedArray(Device& device, double count, int elementSize, const std::string& name)
    : array(device.allocate(count, elementSize, name)),
      staging(device.allocateOnHost(static_cast<std::size_t>(memoryOf(array)))),
      uploaded(device.getContext().createEvent()) {
    uploaded->enqueue();
}

void StagedArray::upload(const void* data) {
    uploaded->wait();  // For the previous copy, long done.
    std::memcpy(staging.get(), data, array->getSize() * array->getElementSize());
    array->upload(staging.get(), false);
    uploaded->enqueue();
}

void StagedArray::uploadReals(const std::vector<double>& values) {
    if (array->getElementSize() == sizeof(double))
        upload(values.data());
    else
        upload(std::vector<float>(values.begin(), values.end()).data());
}

DeviceParticles::DeviceParticles(Device& device, bool periodic, int lastNumber)
    : device(device),
      context(device.getContext()),
      periodic(periodic),
      lastNumber(lastNumber),
      status(device.allocate(NumStatusWords, sizeof(int), "status")),
      cellOffsets(device, periodic ? 1 : context.getNumAtoms(), sizeof(OpenMM::mm_int4), "cellOffsets"),
      verdict(context.createEvent()) {}

void DeviceParticles::updateCellOffsets() {
    // Only reordering makes offsets, and it says so. Setting positions zeroes them all in silence, which one slot
    // shows.
    const std::vector<OpenMM::mm_int4>& offsets = context.getPosCellOffsets();
    if (seenReorderings == device.countReorderings() && !(wrappedSlot && isZero(offsets[*wrappedSlot])))
        return;
    const auto end = offsets.begin() + context.getNumAtoms();
    const auto wrapped = std::find_if_not(offsets.begin(), end, isZero);
    wrappedSlot.reset();
    if (wrapped != end) {
        cellOffsets.upload(offsets.data());
        wrappedSlot = static_cast<int>(wrapped - offsets.begin());
    }
    seenReorderings = device.countReorderings();
}

Box DeviceParticles::beginSample(const Box& box) {
    sample = sample % lastNumber + 1;
    if (periodic)
        return box;
    updateCellOffsets();
    if (!wrappedSlot)
        return box;
    std::array<OpenMM::Vec3, 3> vectors;
    context.getPeriodicBoxVectors(vectors[0], vectors[1], vectors[2]);
    Box wrapping;
    for (int i = 0; i < 3; i++)
        wrapping[i] = {vectors[i][0], vectors[i][1], vectors[i][2]};
    return wrapping;
}

DeviceParticles::Arguments DeviceParticles::arguments() {
    Array posq = &context.getPosq();
    return {posq,
            context.getUseMixedPrecision() ? &context.getPosqCorrection() : posq,
            &context.getAtomIndexArray(),
            cellOffsets.get(),
            unwraps(),
            context.getNumAtoms()};
}

void DeviceParticles::requestVerdict() {
    status->download(context.getPinnedBuffer(), false);
    verdict->enqueue();
}

bool DeviceParticles::awaitVerdict() {
    verdict->wait();
    return *static_cast<const int*>(context.getPinnedBuffer()) != sample;
}

}  // namespace PotMap
