// One tile of the MLUT fabric: four SRAMs of 256 x 16, whose words are ORed. The left neighbours
// address two of them and the right neighbours the other two; of each pair, one is read at once and
// the other on the clock. Reset clears the output and keeps the contents.
//
// In RAM_COLUMNS, the clocked SRAM of half RAM_HALF is a single-port RAM that reads before it writes.
// Its address is that half's, under RAM_ADDRESS_MASK. The other half's tables give the write data
// (asynchronous) and the write enable (clocked) of those columns, and no output.
module bm_mlut #(
    parameter FILE = "",  // 1,024 words: left asynchronous, left clocked, then the same for the right
    parameter [15:0] RAM_COLUMNS = 16'h0000,
    parameter [0:0] RAM_HALF = 1'b0,
    parameter [7:0] RAM_ADDRESS_MASK = 8'h00
) (
    input  wire       clk, rst,
    input  wire [3:0] ul_in, ll_in, ur_in, lr_in,  // upper left, lower left, upper right, lower right
    output wire [3:0] ul_out, ll_out, ur_out, lr_out
);
    localparam [15:0] LEFT_OUTPUTS = RAM_HALF ? ~RAM_COLUMNS : 16'hffff;
    localparam [15:0] RIGHT_OUTPUTS = RAM_HALF ? 16'hffff : ~RAM_COLUMNS;

    reg [15:0] sram[0:1023];
    reg [15:0] word_q, word;

    wire [7:0] left = {ll_in, ul_in}, right = {lr_in, ur_in};

    wire [9:0] ram_row = {RAM_HALF, 1'b1, (RAM_HALF ? right : left) & RAM_ADDRESS_MASK};
    wire [15:0] write_data = sram[RAM_HALF ? {2'd0, left} : {2'd2, right}];
    wire [15:0] write = RAM_COLUMNS & sram[RAM_HALF ? {2'd1, left} : {2'd3, right}];

    initial if (|FILE) $readmemh(FILE, sram);

    assign {lr_out, ur_out, ll_out, ul_out} = word;

    // Forcing 0 also breaks the array's structural loops, which would otherwise hold X for ever. These
    // tables never change, and leaving them off the list has Verilator treat each tile as a process:
    // as plain logic, the loops make its code grow with the square of the array.
    always @(rst or left or right or word_q)
        word <= rst ? 16'h0000 :
            sram[{2'd0, left}] & LEFT_OUTPUTS | sram[{2'd2, right}] & RIGHT_OUTPUTS | word_q;

    always @(posedge clk) begin
        word_q <= (sram[{2'd1, left}] | sram[{2'd3, right}]) & ~RAM_COLUMNS | sram[ram_row] & RAM_COLUMNS;
        if (rst) word_q <= 16'h0000;
        else if (|write) sram[ram_row] <= sram[ram_row] & ~write | write_data & write;
    end
endmodule
