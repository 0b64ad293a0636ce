// SPDX-License-Identifier: MIT
// The coins and contracts of a simulated chain, for the arena example and the tests.
pragma solidity ^0.8.0;

function pay(address to, uint256 amount) {
    (bool paid,) = to.call{value: amount}("");
    require(paid);
}

/// A plain token. Its whole supply goes to `owner`.
contract Coin {
    event Transfer(address indexed from, address indexed to, uint256 amount);
    event Approval(address indexed owner, address indexed spender, uint256 amount);

    string public symbol;
    uint8 public decimals;
    uint256 public totalSupply;
    mapping(address => uint256) public balanceOf;
    mapping(address => mapping(address => uint256)) public allowance;

    constructor(string memory symbol_, uint8 decimals_, uint256 supply, address owner) {
        (symbol, decimals, totalSupply) = (symbol_, decimals_, supply);
        balanceOf[owner] = supply;
        emit Transfer(address(0), owner, supply);
    }

    function approve(address spender, uint256 amount) external returns (bool) {
        allowance[msg.sender][spender] = amount;
        emit Approval(msg.sender, spender, amount);
        return true;
    }

    function transfer(address to, uint256 amount) external returns (bool) {
        move(msg.sender, to, amount);
        return true;
    }

    function transferFrom(address from, address to, uint256 amount) external returns (bool) {
        allowance[from][msg.sender] -= amount;
        move(from, to, amount);
        return true;
    }

    function move(address from, address to, uint256 amount) internal virtual {
        balanceOf[from] -= amount;
        balanceOf[to] += amount;
        emit Transfer(from, to, amount);
    }
}

/// A token that keeps a tenth of every transfer, and logs the whole amount.
contract SilentTax is Coin {
    constructor(uint256 supply) Coin("TAX", 18, supply, msg.sender) {}

    function move(address from, address to, uint256 amount) internal override {
        super.move(from, to, amount);
        balanceOf[to] -= amount / 10;
    }
}

/// A token that is minted to whoever pays, as on a bonding curve.
contract MintedOnSale is Coin {
    constructor() Coin("MINT", 18, 0, msg.sender) {}

    receive() external payable {
        totalSupply += msg.value * 1000;
        balanceOf[msg.sender] += msg.value * 1000;
        emit Transfer(address(0), msg.sender, msg.value * 1000);
    }
}

/// A token with no decimals, whose symbol is 32 bytes or missing.
contract Antique {
    event Transfer(address indexed from, address indexed to, uint256 amount);

    bytes32 private ticker;
    mapping(address => uint256) public balanceOf;

    constructor(bytes32 ticker_) {
        ticker = ticker_;
    }

    function symbol() external view returns (bytes32) {
        require(ticker != 0);
        return ticker;
    }

    receive() external payable {
        balanceOf[msg.sender] += 7;
        emit Transfer(address(this), msg.sender, 7);
    }
}

/// Creates coins, and trades them for the native coin at 1,000 to one with no pool.
contract Launchpad {
    function launch(string memory symbol) external payable {
        buy(new Coin(symbol, 18, 1e27, address(this)));
    }

    function buy(Coin coin) public payable {
        if (msg.value > 0) coin.transfer(msg.sender, msg.value * 1000);
    }

    function sell(Coin coin, uint256 amount) external {
        coin.transferFrom(msg.sender, address(this), amount);
        pay(msg.sender, amount / 1000);
    }
}

/// A trading bot's router, a solver of signed orders, and a contract wallet.
contract Relay {
    receive() external payable {}

    /// Calls `target` with all that was paid but the tip, which goes to the builder.
    function tipping(address target, bytes memory data, uint256 tip) external payable {
        run(target, data, msg.value - tip);
        pay(block.coinbase, tip);
    }

    /// Sells the owner's coins through `target`, and keeps a hundredth of the proceeds.
    function sellFor(address owner, Coin coin, uint256 amount, address target, bytes memory data)
        external
    {
        uint256 before = address(this).balance;
        coin.transferFrom(owner, address(this), amount);
        coin.approve(target, amount);
        run(target, data, 0);
        pay(owner, (address(this).balance - before) * 99 / 100);
    }

    function run(address target, bytes memory data, uint256 value) public payable {
        (bool done,) = target.call{value: value}(data);
        require(done);
    }
}

/// Stands in for ERC-4337's EntryPoint: it makes a wallet act, takes its gas and logs the operation.
contract Bundling {
    event UserOperationEvent(
        bytes32 indexed hash, address indexed sender, address indexed paymaster,
        uint256 nonce, bool success, uint256 gasCost, uint256 gasUsed
    );

    mapping(address => uint256) public balanceOf;

    receive() external payable {
        balanceOf[msg.sender] += msg.value;
    }

    /// A wallet that is short deposits more than it needs, and the rest pays for later operations.
    function handle(Relay wallet, address target, bytes memory data, uint256 value, uint256 cost)
        external
    {
        if (balanceOf[address(wallet)] < cost) wallet.run(address(this), "", 3 * cost);
        wallet.run(target, data, value);
        balanceOf[address(wallet)] -= cost;
        emit UserOperationEvent(0, address(wallet), address(0), 0, true, cost, 1);
    }
}

/// Logs transfers that never happened, and answers every question with the same number.
contract Spam {
    event Transfer(address indexed from, address indexed to, uint256 amount);

    function forge(address from, address to, uint256 amount) external payable {
        emit Transfer(from, to, amount);
        if (msg.value > 0) pay(from, msg.value);
    }

    fallback(bytes calldata) external returns (bytes memory) {
        return abi.encode(18);
    }
}

/// An NFT, whose transfers have the same topic as a token's.
contract Collectible {
    event Transfer(address indexed from, address indexed to, uint256 indexed id);

    receive() external payable {
        emit Transfer(address(0), msg.sender, 1);
    }
}
