#include "noise/simulate/parts.h"

static int64_t nearer(int64_t from, int64_t end, int64_t boundary)
{
    return boundary > from && boundary < end ? boundary : end;
}

bool part_next(const struct model *model, struct nodes nodes, struct part *part)
{
    part->cpu = part->end_cpu % model->cpus;
    if (!part->cpu)
        part->node = part->end_cpu ? part->end_node : nodes.first;
    part->end_node = nodes.end;
    part->end_cpu = model->cpus;
    for (const struct source *s = model->sources; s < model->sources + model->source_count; s++) {
        part->end_node = nearer(part->node, part->end_node, s->first_node);
        part->end_node = nearer(part->node, part->end_node, s->end_node);
        part->end_cpu = nearer(part->cpu, part->end_cpu, s->cpus);
    }
    return part->node < nodes.end;
}

double part_size(const struct part *part)
{
    return (double)((part->end_node - part->node) * (part->end_cpu - part->cpu));
}
